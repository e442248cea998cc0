package aggregate

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/measure"
)

// keyRange is the hashes of group keys from first to last, both included.
type keyRange struct{ first, last uint64 }

var allKeys = keyRange{0, math.MaxUint64}

func (r keyRange) contains(hash uint64) bool { return hash-r.first <= r.last-r.first }

// split divides the range into parts of nearly equal size.
func (r keyRange) split(parts int) []keyRange {
	width := (r.last - r.first) / uint64(parts)
	ranges := make([]keyRange, parts)
	for n := range ranges {
		first := r.first + uint64(n)*width
		ranges[n] = keyRange{first, first + width - 1}
	}
	ranges[parts-1].last = r.last
	return ranges
}

// A pass is one scan of the selection, which aggregates the groups whose keys hash into a range.
// Most queries need one. If the groups outgrow their memory, the pass only counts the rest of the
// rows, to estimate how many passes will do.
type pass struct {
	reader *query.Reader
	query  *Query
	keys   keyRange
	limit  limits

	workers []*worker

	groupBytes, keptBytes  atomic.Int64
	addedRows, skippedRows atomic.Int64
}

func (p *pass) scan(ctx context.Context) error {
	return p.reader.Scan(ctx, p.query.Selection, func() func(*query.Batch) error {
		w := newWorker(p.query, p.keys)
		p.workers = append(p.workers, w)
		return func(b *query.Batch) error { return p.visit(w, b) }
	})
}

// visit gives a batch to a worker, and accounts for the memory that this takes.
func (p *pass) visit(w *worker, b *query.Batch) error {
	if p.groupBytes.Load() > p.limit.groupBytes {
		p.skippedRows.Add(int64(len(b.Rows)))
		return nil
	}
	groupBytes, keptBytes := w.groupBytes(), w.keptBytes
	if err := w.add(b); err != nil {
		return err
	}
	p.addedRows.Add(int64(len(b.Rows)))
	p.groupBytes.Add(w.groupBytes() - groupBytes)
	if p.keptBytes.Add(w.keptBytes-keptBytes) > p.limit.keptBytes {
		return fault.Invalid("There are too many values for exact percentiles and distinct counts: they would take over %d MiB. "+
			"Narrow the query with where, from and to, or ask for one field at a time.", p.limit.keptBytes>>20)
	}
	return nil
}

// partsNeeded returns 1 if the scan added every row, and otherwise how many passes its range needs.
func (p *pass) partsNeeded() int {
	const margin = 1.1
	added, skipped := float64(p.addedRows.Load()), float64(p.skippedRows.Load())
	if skipped == 0 {
		return 1
	}
	bytes := float64(p.groupBytes.Load()) * (added + skipped) / added
	return int(math.Ceil(margin * bytes / float64(p.limit.groupBytes)))
}

// finish merges the workers' groups, and returns the first rows in the query's order.
func (p *pass) finish(ctx context.Context, wanted int) (Result, error) {
	q := p.query
	all := p.workers[0]
	for _, w := range p.workers[1:] {
		all.merge(w)
	}
	var groups []uint32
	for group := uint32(firstGroup); int(group) < len(all.counts); group++ {
		if all.counts[group] > 0 || len(q.GroupBy) == 0 {
			groups = append(groups, group)
		}
	}
	result := Result{TotalGroups: len(groups), Unpriced: all.unpriced}

	// values has a row of measures for each group, and only the cells that are needed get filled in.
	width := len(q.Measures)
	values := make([]float64, len(all.counts)*width)
	rowOf := func(group uint32) Row { return Row{all.grouper.keysOf(group), values[int(group)*width:][:width]} }
	var ordering, others []int
	for n := range q.Measures {
		if len(groups) > wanted && !slices.ContainsFunc(q.OrderBy, func(o Order) bool { return o.Column == len(q.GroupBy)+n }) {
			others = append(others, n)
		} else {
			ordering = append(ordering, n)
		}
	}
	if err := p.evaluate(ctx, ordering, groups, values); err != nil {
		return result, err
	}
	groups = firstInOrder(groups, wanted, func(a, b uint32) int { return q.compare(rowOf(a), rowOf(b)) })
	if err := p.evaluate(ctx, others, groups, values); err != nil {
		return result, err
	}
	for _, group := range groups {
		row := rowOf(group)
		result.Rows = append(result.Rows, Row{slices.Clone(row.Keys), slices.Clone(row.Values)})
	}
	return result, nil
}

// parallelFunc calls work with each number below count, possibly at the same time.
type parallelFunc func(count int, work func(n int)) error

// evaluate fills in the values of some measures for some groups, once the workers are merged.
func (p *pass) evaluate(ctx context.Context, measures []int, groups []uint32, values []float64) error {
	all, width := p.workers[0], len(p.query.Measures)
	inParallel := func(count int, work func(int)) error { return p.reader.InParallel(ctx, count, work) }
	percentiles := map[*accumulator][]int{} // Those of one field are found together.
	for _, n := range measures {
		a := all.byMeasure[n]
		switch function := p.query.Measures[n].Func; function {
		case measure.Count:
			for _, group := range groups {
				values[int(group)*width+n] = float64(all.counts[group])
			}
		case measure.Percentile:
			percentiles[a] = append(percentiles[a], n)
		case measure.Distinct:
			counts, err := countDistinct(inParallel, a.hashes, all.slotsOf(groups), len(groups))
			if err != nil {
				return err
			}
			for at, count := range counts {
				values[int(groups[at])*width+n] = float64(count)
			}
		default:
			for _, group := range groups {
				values[int(group)*width+n] = a.value(function, group)
			}
		}
	}
	for a, measures := range percentiles {
		quantiles := make([]float64, len(measures))
		for at, n := range measures {
			quantiles[at] = p.query.Measures[n].Quantile
		}
		found, err := findQuantiles(inParallel, a.numbers, all.slotsOf(groups), len(groups), quantiles)
		if err != nil {
			return err
		}
		for at, value := range found {
			values[int(groups[at/len(measures)])*width+measures[at%len(measures)]] = value
		}
	}
	return ctx.Err()
}
