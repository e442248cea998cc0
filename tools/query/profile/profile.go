// Package profile describes the fields of selected traces: how many rows have each one, and with
// which values. It also ranks the fields by how useful they are to filter and group by. It imports
// the rest of the query engine, persistence and protocol.
package profile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/aggregate"
	"github.com/callboard/callboard/tools/query/field"
)

// Profile describes one field's values in a selection of traces.
type Profile struct {
	Field *field.Field
	// Rows counts the selected rows at the field's level, and Covered those of them that have a value.
	Rows, Covered int
	// Unstored counts the traces that have, or may have, a value that the index left out. The
	// other figures leave those values out, so they are exact only if it is zero.
	Unstored int

	mu sync.Mutex // Guards every figure during a scan.
	// counts has the number of rows with each value, for at most maxCounted short values.
	counts map[column.Value]int
	// overflowed means that there are values that counts lacks.
	overflowed bool
	kinds      [column.Unstored]bool
	// traces counts the selected traces, and coveredTraces those that have a value in any row.
	traces, coveredTraces int
	// varies means that two spans of one trace have different values, and startsLate that in some
	// trace only a span after the first has a value.
	varies, startsLate bool
}

// ValueCount is a value, and the number of rows that have it.
type ValueCount struct {
	Value column.Value
	Count int
}

// Stored profiles several fields in one scan of the index, and reads no trace.
func Stored(ctx context.Context, r *query.Reader, s query.Selection, fields []*field.Field) ([]*Profile, error) {
	return scan(ctx, r, s, fields, (*query.Batch).StoredColumn)
}

// Exact profiles one field, and reads from the traces the values that the index left out.
func Exact(ctx context.Context, r *query.Reader, s query.Selection, f *field.Field) (*Profile, error) {
	profiles, err := scan(ctx, r, s, []*field.Field{f}, (*query.Batch).Column)
	return profiles[0], err
}

func scan(ctx context.Context, r *query.Reader, s query.Selection, fields []*field.Field,
	load func(*query.Batch, *field.Field) (*column.Column, error),
) ([]*Profile, error) {
	profiles := make([]*Profile, len(fields))
	for n, f := range fields {
		profiles[n] = &Profile{Field: f, counts: map[column.Value]int{}}
	}
	s.Level = column.Traces
	err := r.Scan(ctx, s, func() func(*query.Batch) error {
		counter := counter{codeOf: map[uint64]int{}}
		return func(b *query.Batch) error {
			for _, p := range profiles {
				values, err := load(b, p.Field)
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
				counter.add(p, b, values)
			}
			return nil
		}
	})
	return profiles, err
}

// Type returns the name of the field's type. For a field that may have any, it is the one type of
// the values that were seen, or else "mixed".
func (p *Profile) Type() string {
	if p.Field.Type != field.Any {
		return p.Field.Type.String()
	}
	switch p.kinds {
	case [column.Unstored]bool{column.Bool: true}:
		return field.Bool.String()
	case [column.Unstored]bool{column.Number: true}:
		return field.Number.String()
	case [column.Unstored]bool{column.Text: true}, [column.Unstored]bool{}:
		return field.Text.String()
	}
	return "mixed"
}

// HasAllValues reports whether Top can answer without a query of its own.
func (p *Profile) HasAllValues() bool { return !p.overflowed }

// Top returns up to limit of the most common values, and how many distinct values there are.
// s is the selection that was profiled.
func (p *Profile) Top(ctx context.Context, r *query.Reader, s query.Selection, limit int) (top []ValueCount, distinct int, err error) {
	if p.HasAllValues() {
		for value, count := range p.counts {
			top = append(top, ValueCount{value, count})
		}
		slices.SortFunc(top, func(a, b ValueCount) int {
			return cmp.Or(b.Count-a.Count, cmp.Compare(a.Value.Kind, b.Value.Kind),
				cmp.Compare(a.Value.Number, b.Value.Number), strings.Compare(a.Value.Text, b.Value.Text))
		})
		return top[:min(len(top), limit)], len(top), nil
	}
	s.Level = p.Field.Level
	q, err := aggregate.Parse(s, []string{p.Field.Name}, nil, "")
	if err != nil {
		return nil, 0, err
	}
	q.Limit = limit + 1 // One of the groups may be null.
	groups, err := aggregate.Run(ctx, r, q)
	for _, row := range groups.Rows {
		if row.Keys[0].Kind != column.Null && len(top) < limit {
			top = append(top, ValueCount{row.Keys[0], int(row.Values[0])})
		}
	}
	distinct = groups.TotalGroups
	if p.Covered < p.Rows {
		distinct--
	}
	return top, distinct, err
}
