package aggregate

import (
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/measure"
)

// A worker aggregates the batches of one goroutine of a scan.
type worker struct {
	query        *Query
	grouper      grouper
	counts       []int64 // The rows of each group.
	accumulators []*accumulator
	byMeasure    []*accumulator // Nil for Count. Measures of the same values share one.
	unpriced     int64
	keptBytes    int64 // In the accumulators' chunks.

	// numberings has, for each worker that was merged into this one, the number here of each of its groups.
	numberings [][]uint32

	// Scratch space.
	groups []uint32
	codes  [][]uint32
}

func newWorker(q *Query, inPass keyRange) *worker {
	w := &worker{query: q, grouper: newGrouper(len(q.GroupBy), inPass), codes: make([][]uint32, len(q.GroupBy))}
	for _, m := range q.Measures {
		var a *accumulator
		if m.Func != measure.Count {
			at := slices.IndexFunc(w.accumulators, func(a *accumulator) bool { return a.serves(m) })
			if at < 0 {
				at, w.accumulators = len(w.accumulators), append(w.accumulators, &accumulator{source: m})
			}
			a = w.accumulators[at]
			a.prepare(m.Func)
		}
		w.byMeasure = append(w.byMeasure, a)
	}
	w.grow()
	return w
}

// grow extends the arrays that are indexed by group to the groups that the grouper has.
func (w *worker) grow() {
	w.counts = extend(w.counts, w.grouper.size())
	for _, a := range w.accumulators {
		a.grow(w.grouper.size())
	}
}

// extend appends zero values to s until it has the given length.
func extend[T any](s []T, length int) []T {
	if length > cap(s) {
		s = reserve(s, length+length/8-len(s))
	}
	return s[:length] // Nothing is ever written past the length.
}

// groupBytes estimates the memory that the worker's groups take.
func (w *worker) groupBytes() int64 {
	const perGroup, perKey, perMeasure = 32, 40, 32
	return int64(w.grouper.size())*int64(perGroup+perKey*len(w.query.GroupBy)+perMeasure*len(w.query.Measures)) + w.grouper.textBytes
}

func (w *worker) add(b *query.Batch) error {
	set := &rowSet{batch: b, rows: b.Rows, whole: b.All}
	if err := w.countUnpriced(b); err != nil {
		return err
	}
	groups, err := w.assignGroups(set)
	if err != nil {
		return err
	}
	for _, a := range w.accumulators {
		keptBytes, err := a.add(set, groups)
		if err != nil {
			return err
		}
		w.keptBytes += keptBytes
	}
	return nil
}

// assignGroups counts the rows of a set into their groups, and returns the group of each. Without
// GroupBy it returns nil, which stands for firstGroup throughout.
func (w *worker) assignGroups(set *rowSet) ([]uint32, error) {
	if len(w.query.GroupBy) == 0 {
		w.counts[firstGroup] += int64(len(set.rows))
		return nil, nil
	}
	dimensions, err := w.readDimensions(set)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(w.accumulators, (*accumulator).keepsChunks) {
		w.groups = nil // A chunk has the last ones.
		w.keptBytes += 4 * int64(len(set.rows))
	}
	w.groups = resize(w.groups, len(set.rows))
	w.grouper.assign(w.groups, dimensions)
	w.grow()
	counts := w.counts
	for _, group := range w.groups {
		counts[group]++
	}
	return w.groups, nil
}

// countUnpriced counts the model calls with no cost among the rows of a batch.
func (w *worker) countUnpriced(b *query.Batch) error {
	if !b.Part.HasUnpriced() {
		return nil
	}
	if b.Level == column.Traces {
		for _, doc := range b.Rows {
			w.unpriced += int64(b.Part.Unpriced[doc])
		}
		return nil
	}
	sum, err := measure.Parse("sum(unpriced)", column.Spans)
	if err != nil {
		return err
	}
	unpriced := accumulator{source: sum}
	numbers, _, err := unpriced.readNumbers(&rowSet{batch: b, rows: b.Rows, whole: b.All}, nil)
	for _, number := range numbers {
		if number == 1 {
			w.unpriced++
		}
	}
	return err
}

// merge adds another worker's groups to this one's.
func (w *worker) merge(other *worker) {
	numbers := w.grouper.merge(&other.grouper)
	w.grow()
	for group, count := range other.counts {
		w.counts[numbers[group]] += count
	}
	w.numberings = append(w.numberings, numbers)
	for n, a := range w.accumulators {
		a.merge(other.accumulators[n], numbers)
	}
	w.unpriced += other.unpriced
	*other = worker{}
}

// slotsOf numbers some groups from zero, in order, and gives the others the slot len(groups). It
// returns the slots by group for this worker, and then for each that was merged into it.
func (w *worker) slotsOf(groups []uint32) [][]uint32 {
	own := slices.Repeat([]uint32{uint32(len(groups))}, len(w.counts))
	for slot, group := range groups {
		own[group] = uint32(slot)
	}
	slots := [][]uint32{own}
	for _, numbers := range w.numberings {
		slots = append(slots, pick(nil, own, numbers, false))
	}
	return slots
}
