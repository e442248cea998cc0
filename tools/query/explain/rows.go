package explain

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"
	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/explain/causes"
)

// MaxRows is the most rows that the two sides may have together.
const MaxRows = 2_000_000

var errTooManyRows = fault.Invalid("The selection and the baseline have over %d rows together, which is the limit. "+
	"Shorten the window, or give a baseline with conditions, such as one workflow_name.", MaxRows)

// segment is the rows that one segment of the index adds to the table.
type segment struct {
	part  *index.Part
	level column.Level
	// rows are the segment's own row numbers, ascending, and places are theirs in the table.
	rows, places []uint32
	// spanDocs is the part's SpanDocs, if the rows are spans.
	spanDocs []uint32
	// spanRuns has the spans of all the rows, with neighbours joined.
	spanRuns []rowRange
}

// rowRange is the rows from one up to, but not including, another.
type rowRange struct{ from, to uint32 }

// add appends a row, which must be after the others.
func (s *segment) add(row uint32) {
	if s.level == column.Spans && s.spanDocs == nil {
		s.spanDocs = s.part.SpanDocs()
	}
	s.rows = append(s.rows, row)
	from, to := s.sources(column.Spans, len(s.rows)-1)
	if last := len(s.spanRuns) - 1; last >= 0 && s.spanRuns[last].to == from {
		s.spanRuns[last].to = to
	} else {
		s.spanRuns = append(s.spanRuns, rowRange{from, to})
	}
}

// sources returns the range of a column's rows that the nth row takes its values from: the row
// itself, or its trace, or its spans.
func (s *segment) sources(level column.Level, n int) (from, to uint32) {
	row := s.rows[n]
	switch {
	case level == s.level:
		return row, row + 1
	case level == column.Traces:
		return s.spanDocs[row], s.spanDocs[row] + 1
	case len(s.part.SpanEnds) == 0:
		return 0, 0
	}
	return column.Range(s.part.SpanEnds, row)
}

// rowSets has a set of rows for each segment that has any.
type rowSets map[*index.Part]*bitset.BitSet

func (sets rowSets) count() (total uint) {
	for _, rows := range sets {
		total += rows.Count()
	}
	return total
}

// remove takes another's rows out of the sets, and returns how many there were.
func (sets rowSets) remove(other rowSets) (removed int) {
	for part, rows := range sets {
		if other[part] != nil {
			removed += int(rows.IntersectionCardinality(other[part]))
			rows.InPlaceDifference(other[part])
		}
	}
	return removed
}

// thin keeps the rows of a random sample of the traces, so that about limit rows are left. The same
// data gives the same sample.
func (sets rowSets) thin(level column.Level, limit uint) {
	total := sets.count()
	if total <= limit {
		return
	}
	for part, rows := range sets {
		for row := range rows.Clone().EachSet() {
			doc := uint32(row)
			if level == column.Spans {
				doc = part.SpanDocs()[row]
			}
			rows.SetTo(row, xxh3.Hash(part.Trace[doc][:])%uint64(total) < uint64(limit))
		}
	}
}

// scan calls visit with each batch of a selection, from several goroutines.
func (c *comparison) scan(ctx context.Context, s query.Selection, visit func(*query.Batch) error) error {
	return c.reader.Scan(ctx, s, func() func(*query.Batch) error { return visit })
}

func (c *comparison) selectRows(ctx context.Context, s query.Selection) (rowSets, error) {
	var mu sync.Mutex
	sets := rowSets{}
	err := c.scan(ctx, s, func(b *query.Batch) error {
		rows := bitset.New(uint(b.Part.RowCount(s.Level)))
		for _, row := range b.Rows {
			rows.Set(uint(row))
		}
		mu.Lock()
		defer mu.Unlock()
		sets[b.Part] = rows
		return nil
	})
	return sets, err
}

// collectRows selects the two sides, and makes a table of them that has no fields yet.
func (c *comparison) collectRows(ctx context.Context) error {
	own := c.Selection
	other := query.Selection{Level: own.Level, From: own.From, To: own.To}
	if c.Baseline != nil {
		other = *c.Baseline
	}
	selected, err := c.selectRows(ctx, own)
	if err != nil {
		return err
	}
	baseline, err := c.selectRows(ctx, other)
	if err != nil {
		return err
	}
	// The smaller side is the more particular one, such as one tenant against all of them.
	if c.problem == nil && baseline.count() < selected.count() {
		c.overlap = selected.remove(baseline)
	} else if removed := baseline.remove(selected); c.Baseline != nil {
		c.overlap = removed
	}
	c.selectedRows, c.baselineRows = int(selected.count()), int(baseline.count())
	if c.problem != nil {
		selected.thin(own.Level, maxSampleRows)
		baseline.thin(own.Level, maxSampleRows)
	}
	if selected.count()+baseline.count() > MaxRows {
		return errTooManyRows
	}
	if (own.From != 0 || own.To != 0) && (other.From != 0 || other.To != 0) {
		c.window.From, c.window.To = min(own.From, other.From), max(own.To, other.To)
	}
	c.table = &causes.Table{DifferentWindows: own.From != other.From || own.To != other.To, Strict: c.problem != nil}
	c.table.SameConditions = c.table.DifferentWindows && own.Where == other.Where && own.Keywords == other.Keywords
	return c.workspace.RunFair(ctx, func() error {
		c.layOut(selected, baseline)
		return nil
	})
}

// layOut gives each row of either side its place in the table, in order of time.
func (c *comparison) layOut(selected, baseline rowSets) {
	type entry struct {
		start      int64
		segment, n uint32
	}
	entries := make([]entry, 0, selected.count()+baseline.count())
	parts := c.reader.View().Parts
	for p := range parts {
		s := &segment{part: &parts[p], level: c.Selection.Level}
		for row := range cmp.Or(selected[s.part], new(bitset.BitSet)).Union(cmp.Or(baseline[s.part], new(bitset.BitSet))).EachSet() {
			s.add(uint32(row))
			doc, _ := s.sources(column.Traces, len(s.rows)-1)
			entries = append(entries, entry{s.part.Start[doc], uint32(len(c.segments)), uint32(len(s.rows) - 1)})
		}
		if len(s.rows) > 0 {
			s.places, c.segments = make([]uint32, len(s.rows)), append(c.segments, s)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(a.segment, b.segment), cmp.Compare(a.n, b.n))
	})
	c.table.Starts = make([]wire.Time, len(entries))
	c.table.Selected, c.failed = c.table.NoRows(), c.table.NoRows()
	for place, e := range entries {
		s := c.segments[e.segment]
		s.places[e.n], c.table.Starts[place] = uint32(place), wire.Time(e.start)
		doc, _ := s.sources(column.Traces, int(e.n))
		c.failed.SetTo(uint(place), s.part.Errors[doc] > 0)
		if rows := selected[s.part]; rows != nil && rows.Test(uint(s.rows[e.n])) {
			c.table.Selected.Set(uint(place))
		}
	}
	c.table.DesignEffect = c.selectedRowsPerTrace()
}

// selectedRowsPerTrace returns how many selected rows the trace of a selected row has on average.
// The spans of a trace share most of their features, so they are not independent evidence.
func (c *comparison) selectedRowsPerTrace() float64 {
	var rows, squares float64
	for _, s := range c.segments {
		var previous uint32
		var run float64
		for n, place := range s.places {
			if !c.table.Selected.Test(uint(place)) {
				continue
			}
			if doc, _ := s.sources(column.Traces, n); doc != previous {
				previous, run = doc, 0
			}
			rows, squares, run = rows+1, squares+2*run+1, run+1
		}
	}
	return squares / max(rows, 1)
}

// rowsWhere returns the table's rows for which a condition holds.
func (c *comparison) rowsWhere(ctx context.Context, where *condition.Condition) (*bitset.BitSet, error) {
	return c.rowsIn(ctx, query.Selection{Where: where})
}

// rowsIn returns the table's rows that pass a selection's conditions and filter.
func (c *comparison) rowsIn(ctx context.Context, wanted query.Selection) (*bitset.BitSet, error) {
	wanted.Level, wanted.From, wanted.To = c.Selection.Level, c.window.From, c.window.To
	sets, err := c.selectRows(ctx, wanted)
	rows := c.table.NoRows()
	for _, s := range c.segments {
		for n, row := range s.rows {
			if sets[s.part] != nil && sets[s.part].Test(uint(row)) {
				rows.Set(uint(s.places[n]))
			}
		}
	}
	return rows, err
}
