package aggregate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
)

// Order sorts rows by one column. The columns are those of GroupBy and then those of Measures.
type Order struct {
	Column     int
	Descending bool
}

// compare orders two rows. No two groups are equal, so pages neither overlap nor leave gaps.
func (q *Query) compare(a, b Row) int {
	for _, o := range q.OrderBy {
		var order int
		var hasNull bool
		if n := o.Column; n < len(a.Keys) {
			order, hasNull = compareKeys(&a.Keys[n], &b.Keys[n]), a.Keys[n].Kind == column.Null || b.Keys[n].Kind == column.Null
		} else {
			x, y := a.Values[n-len(a.Keys)], b.Values[n-len(a.Keys)]
			order, hasNull = cmp.Compare(x, y), math.IsNaN(x) || math.IsNaN(y)
			if hasNull {
				order = -order // cmp.Compare puts NaN first.
			}
		}
		if order != 0 && o.Descending && !hasNull {
			return -order
		} else if order != 0 {
			return order
		}
	}
	for n := range a.Keys {
		if order := compareKeys(&a.Keys[n], &b.Keys[n]); order != 0 {
			return order
		}
	}
	return 0
}

// compareKeys puts booleans first, then numbers, then text, and null last.
func compareKeys(a, b *column.Value) int {
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind-1, b.Kind-1) // Null is zero, and wraps around.
	case a.Kind == column.Text:
		return strings.Compare(a.Text, b.Text)
	}
	return cmp.Compare(a.Number, b.Number)
}

// firstInOrder returns the first count of the groups in order, and overwrites groups. Most of them
// cost one comparison, with the last of the best so far.
func firstInOrder(groups []uint32, count int, compare func(a, b uint32) int) []uint32 {
	best, pruned := groups[:0], false
	for _, group := range groups {
		if pruned && compare(group, best[count-1]) > 0 {
			continue
		}
		best = append(best, group)
		if len(best) == 2*count {
			slices.SortFunc(best, compare)
			best, pruned = best[:count], true
		}
	}
	slices.SortFunc(best, compare)
	return best[:min(len(best), count)]
}
