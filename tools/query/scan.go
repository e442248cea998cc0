package query

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/workspace"
)

// Selection says which rows a query is about. A row must pass every part of it.
type Selection struct {
	Level column.Level
	// From and To select the traces that start at or after From, and before To. If both are
	// zero, they select all.
	From, To wire.Time
	// Where may be nil.
	Where *condition.Condition
	// Keywords select the traces that have any of the words, as a search does by default.
	Keywords string
	Filter   index.Filter
}

// filter returns the selection's Filter, narrowed to its window.
func (s *Selection) filter() index.Filter {
	filter := s.Filter
	if s.From != 0 || s.To != 0 {
		filter.Bounds = append(slices.Clip(filter.Bounds), index.StartsIn(s.From, s.To))
	}
	return filter
}

// MaxKeywordBytes is the length of the longest text that can be searched for.
const MaxKeywordBytes = 8 << 10

// ParseKeywords splits the text of a search into clauses. possible is false if the text can match
// nothing, because it has only signs. An empty text and "*" have no clauses, and match everything.
func ParseKeywords(text string, phrase bool) (clauses []analysis.Clause, possible bool, err error) {
	if len(text) > MaxKeywordBytes {
		return nil, false, fault.Invalid("query is %d bytes, over the limit of %d KiB. Search for its most distinctive words.", len(text), MaxKeywordBytes>>10)
	}
	clauses = analysis.Parse(text, phrase)
	return clauses, len(clauses) > 0 || strings.Trim(text, "* \t\r\n") == "", nil
}

// scan is one run of Reader.Scan.
type scan struct {
	reader  *Reader
	level   column.Level
	filter  index.Filter
	clauses []analysis.Clause
	where   *condition.Condition
	window  *keyWindow
	// needsColumns means that rows cannot be selected from a segment's header and postings alone.
	needsColumns bool

	parts []*index.Part
	next  atomic.Int64 // The index in parts of the next to visit.
}

// Scan calls a visitor with a Batch for each segment that has selected rows, in no particular
// order. It visits segments in parallel under the fair scheduler, so neither it nor a visitor may
// be inside RunFair again. Each goroutine has its own visitor, and all of those are made before
// any is called. There is always at least one.
func (r *Reader) Scan(ctx context.Context, s Selection, newVisitor func() func(*Batch) error) error {
	clauses, possible, err := ParseKeywords(s.Keywords, false)
	if err != nil {
		return err
	}
	run := &scan{reader: r, level: s.Level, filter: s.filter(), clauses: clauses, where: s.Where}
	run.window = newKeyWindow(run.filter)
	run.needsColumns = s.Level == column.Spans || needsColumns(s.Where)
	if possible {
		run.parts = r.partsIn(run.filter)
	}
	// The largest go first, so that the goroutines end at about the same time.
	slices.SortStableFunc(run.parts, func(a, b *index.Part) int { return b.RowCount(s.Level) - a.RowCount(s.Level) })
	visitors := make([]func(*Batch) error, max(1, min(runtime.GOMAXPROCS(0), len(run.parts))))
	for n := range visitors {
		visitors[n] = newVisitor()
	}
	return r.withTimeLimit(ctx, func(ctx context.Context) error {
		if err := r.checkNames(ctx, run.window, s.Where); err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, visit := range visitors {
			group.Go(func() (err error) {
				defer fault.RecoverTo(&err)
				return run.work(ctx, visit)
			})
		}
		return group.Wait()
	})
}

// partsIn returns the parts that may have documents within the filter's bounds.
func (r *Reader) partsIn(filter index.Filter) (parts []*index.Part) {
	for n := range r.view.Parts {
		if part := &r.view.Parts[n]; part.Live() > 0 && !filter.Excludes(part.Segment) {
			parts = append(parts, part)
		}
	}
	return parts
}

// work visits parts until none is left, and gives up the processor between short slices of time.
func (s *scan) work(ctx context.Context, visit func(*Batch) error) (err error) {
	var buffer []uint32
	visitSome := func() error {
		for end := time.Now().Add(workspace.TimeSlice); time.Now().Before(end) && ctx.Err() == nil; {
			n := int(s.next.Add(1)) - 1
			if n >= len(s.parts) {
				return nil
			}
			if err := s.visitPart(ctx, s.parts[n], &buffer, visit); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	for err == nil && int(s.next.Load()) < len(s.parts) {
		err = s.reader.workspace.RunFair(ctx, visitSome)
	}
	return err
}

// visitPart selects the rows of one part, and visits them if there are any. buffer is working
// memory that is kept from one part to the next.
func (s *scan) visitPart(ctx context.Context, part *index.Part, buffer *[]uint32, visit func(*Batch) error) error {
	source := &segmentSource{ctx: ctx, reader: s.reader, part: part}
	if s.needsColumns && !source.hasColumns() {
		return nil
	}
	count := part.RowCount(s.level)
	deliver := func(rows []uint32) error {
		rows, err := source.filter(s.where, s.level, rows)
		if err != nil || len(rows) == 0 {
			return err
		}
		return visit(&Batch{Part: part, Level: s.level, Rows: rows, All: len(rows) == count, source: source, window: s.window})
	}
	if len(s.clauses) == 0 && s.filter.PassesAll(part) {
		return deliver(column.FirstRows(count))
	}
	return s.reader.view.SelectIn(ctx, part, s.filter, s.clauses, func(docs []uint32) error {
		if s.level == column.Traces {
			return deliver(docs)
		}
		*buffer = column.AppendSpanRows((*buffer)[:0], part.SpanEnds, docs)
		return deliver(*buffer)
	})
}

// Filter returns a filter that passes the traces for which a condition holds, for a search of the
// Reader's view. The condition is tested during the search, on the traces that pass all else, so
// add to the result, or copy its Keep. The search should be inside RunFair, and this call not.
func (r *Reader) Filter(ctx context.Context, where *condition.Condition) (index.Filter, error) {
	if where == nil {
		return index.Filter{}, nil
	}
	needed := needsColumns(where)
	if needed && r.view.OutdatedCount() > 0 {
		r.incomplete.Store(true)
	}
	keep := func(part *index.Part, docs []uint32) (kept []uint32, err error) {
		if needed && !part.HasColumns() {
			return nil, nil
		}
		err = r.withTimeLimit(ctx, func(ctx context.Context) (err error) {
			kept, err = (&segmentSource{ctx: ctx, reader: r, part: part}).filter(where, column.Traces, docs)
			return err
		})
		return kept, err
	}
	return index.Filter{Keep: keep}, r.checkNames(ctx, newKeyWindow(index.Filter{}), where)
}
