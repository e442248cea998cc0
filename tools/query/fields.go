package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/field"
)

const (
	// MaxKeyedFields is the most fields with a key, such as attributes, that Fields returns.
	MaxKeyedFields = 256
	// maxCountedNames bounds the memory for listing columns when keys are themselves unique.
	maxCountedNames = 64 << 10
)

// Fields returns the fields of both levels that have columns in the segments of a selection's
// window. The fixed fields come first, and then the MaxKeyedFields others with the most values,
// in that order. The selected rows themselves may have no value for some of them.
func (r *Reader) Fields(ctx context.Context, s Selection) (fields []*field.Field, err error) {
	var counts map[string]int
	err = r.withTimeLimit(ctx, func(ctx context.Context) error {
		return r.workspace.RunFair(ctx, func() (err error) {
			counts, err = r.countValues(ctx, s.filter())
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	for _, f := range field.Fixed() {
		if f.Storage == field.InHeader || counts[f.Name] > 0 {
			fields = append(fields, f)
		}
	}
	limit := len(fields) + MaxKeyedFields
	for _, name := range mostValuesFirst(counts) {
		if f := keyedField(name); f != nil {
			fields = append(fields, f)
		}
		if len(fields) == limit {
			break
		}
	}
	return fields, nil
}

// keyedField returns the field of a stored column, or nil if it is fixed or internal.
func keyedField(name string) *field.Field {
	if f, err := field.Parse(name); err == nil && f.Key != "" {
		return f
	}
	return nil
}

// countValues returns how many values each stored column has in the segments of a window. Past
// maxCountedNames it forgets the rarer half.
func (r *Reader) countValues(ctx context.Context, window index.Filter) (map[string]int, error) {
	counts := map[string]int{}
	for _, part := range r.partsIn(window) {
		if !(&segmentSource{reader: r, part: part}).hasColumns() {
			continue
		}
		err := r.view.EachColumn(part, func(_ column.Level, name string, values int) { counts[name] += values })
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(counts) > maxCountedNames {
			for _, name := range mostValuesFirst(counts)[maxCountedNames/2:] {
				if strings.Contains(name, ".") {
					delete(counts, name)
				}
			}
		}
	}
	return counts, nil
}

func mostValuesFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}
