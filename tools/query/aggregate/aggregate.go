// Package aggregate groups traces or spans by their fields, and computes exact measures of each
// group. It imports the rest of the query engine, persistence and protocol.
//
// Each goroutine of a scan assigns its rows to groups and accumulates them in arrays indexed by
// group. The arrays are then merged, and the groups of the requested page are picked. Percentiles
// and distinct counts are computed last, and for that page alone unless they decide the order.
package aggregate

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/query/measure"
)

// Query says which rows to group, by what, and which page of the groups to return.
type Query struct {
	query.Selection
	// GroupBy may be empty. The result then has one row, even if nothing is selected.
	GroupBy  []Group
	Measures []measure.Measure
	// OrderBy is applied in turn. Nulls come last, and ties are in ascending order of the keys.
	OrderBy []Order
	// Limit is the most rows to return, or zero for all of them.
	Offset, Limit int
}

// Group is one thing that rows are grouped by: a field, or if that is nil the period in which
// the trace starts.
type Group struct {
	Field  *field.Field
	Period Period
}

// Result is one page of groups.
type Result struct {
	Rows        []Row
	TotalGroups int
	// Unpriced counts the model calls of the selected rows that have no cost.
	Unpriced int64
}

// MaxKeyChars is the length to which a key is cut. Rows are still grouped by the whole text.
const MaxKeyChars = 20_000

// Row is one group.
type Row struct {
	// Keys has a value for each of GroupBy. That of a period is its label.
	Keys []column.Value
	// Values has a number for each of Measures, which is NaN if the group has only nulls.
	Values []float64
}

// Cells returns the keys and then the values, for encoding as JSON.
func (r Row) Cells() []any {
	cells := make([]any, 0, len(r.Keys)+len(r.Values))
	for _, key := range r.Keys {
		cells = append(cells, key.Any())
	}
	for _, value := range r.Values {
		cells = append(cells, column.OfNumber(value).Any())
	}
	return cells
}

// limits bound the memory of one query.
type limits struct {
	// groupBytes is for the groups of one pass. With more groups, each pass takes a share of them.
	groupBytes int64
	// keptBytes is for the values that percentiles and distinct counts need.
	keptBytes int64
	// rows is the most rows up to the end of the page.
	rows int
}

var defaultLimits = limits{groupBytes: 128 << 20, keptBytes: 256 << 20, rows: 250_000}

// Run answers a query. The reader's Complete and Warnings apply to the result.
func Run(ctx context.Context, r *query.Reader, q Query) (Result, error) {
	return run(ctx, r, &q, defaultLimits)
}

func run(ctx context.Context, r *query.Reader, q *Query, limit limits) (result Result, err error) {
	wanted := limit.rows + 1
	if q.Limit > 0 {
		wanted = min(wanted, min(q.Offset, wanted)+min(q.Limit, wanted))
	}
	for pending := []keyRange{allKeys}; len(pending) > 0; pending = pending[1:] {
		p := &pass{reader: r, query: q, keys: pending[0], limit: limit}
		if err := p.scan(ctx); err != nil {
			return Result{}, err
		}
		if parts := p.partsNeeded(); parts > 1 {
			pending = append(pending, p.keys.split(parts)...)
			continue
		}
		var page Result
		err := r.Compute(ctx, func(ctx context.Context) (err error) {
			page, err = p.finish(ctx, wanted)
			return err
		})
		if err != nil {
			return Result{}, err
		}
		result.Rows = append(result.Rows, page.Rows...)
		result.TotalGroups, result.Unpriced = result.TotalGroups+page.TotalGroups, page.Unpriced
		if len(result.Rows) > len(page.Rows) {
			slices.SortFunc(result.Rows, q.compare)
			result.Rows = result.Rows[:min(len(result.Rows), wanted)]
		}
		if len(result.Rows) > limit.rows {
			return Result{}, fault.Invalid("Only the first %d groups can be paged through. Narrow the query with where, from and to, or reverse order_by.", limit.rows)
		}
	}
	result.Rows = result.Rows[min(q.Offset, len(result.Rows)):]
	for n, group := range q.GroupBy {
		if group.Field == nil {
			for _, row := range result.Rows {
				row.Keys[n] = column.OfText(group.Period.Label(int64(row.Keys[n].Number)))
			}
		}
	}
	return result, nil
}
