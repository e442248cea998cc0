package shift

import (
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
)

// typicalRows is the most rows from which the typical value of a segment is estimated.
const typicalRows = 128

// factor is a Factor with at least two values in use, and what all series need to know about it.
type factor struct {
	*Factor
	index int
	// sequential says that the values follow one another in time, as releases do.
	sequential bool
	// earlyRows has the earlier rows of each value.
	earlyRows []int
}

// factorsOf returns the factors that tell some of the table's rows from others.
func factorsOf(t *Table) []*factor {
	var factors []*factor
	for i := range t.Factors {
		f := &factor{Factor: &t.Factors[i], index: i}
		counts, switches := make([]int, len(f.Values)), 0
		for row, code := range f.Codes {
			counts[code]++
			if row > 0 && code != f.Codes[row-1] {
				switches++
			}
		}
		if switches == 0 {
			continue
		}
		f.sequential = switches < 2*len(f.Values) && switches*10 < len(f.Codes)-slices.Max(counts)
		taken := make([]int, len(f.Values))
		for row, code := range f.Codes {
			if taken[code] < min(typicalRows, max(12, counts[code]/2)) {
				taken[code]++
				f.earlyRows = append(f.earlyRows, row)
			}
		}
		factors = append(factors, f)
	}
	return factors
}

// scanned reports whether the factor's segments are searched. A release's segment is only a
// period of the whole, which is searched anyway.
func (f *factor) scanned() bool {
	return f.Role == Caller || f.Role == Team && !f.sequential
}

// names reports whether a code can stand in a segment's condition.
func (f *factor) names(code int) bool {
	return f.Role != InputSize && f.Values[code] != column.Value{}
}

// replaced reports whether nearly all of the later codes are absent from the earlier ones.
func (f *factor) replaced(earlier, later []uint32) bool {
	seen := make([]bool, len(f.Values))
	for _, code := range earlier {
		seen[code] = true
	}
	var old tally
	for _, code := range later {
		old.add(seen[code])
	}
	return f.sequential || old.share() < 0.1
}

// followsTime reports whether the factor's values belong to periods, as releases and the names of
// hosts do. Adjusting by such a factor would remove a change.
func (f *factor) followsTime() bool {
	n := len(f.Codes)
	edge := min(n/2, max(minBefore, n/20))
	return f.sequential || f.Role == Caller && (f.replaced(f.Codes[:n/2], f.Codes[n-edge:]) || f.replaced(f.Codes[n/2:], f.Codes[:edge]))
}

func (c Condition) equal(other Condition) bool {
	return c.Factor == other.Factor && slices.Equal(c.Codes, other.Codes)
}

// meets reports whether a row meets all the conditions.
func (t *Table) meets(segment []Condition, row int) bool {
	for _, c := range segment {
		if !slices.Contains(c.Codes, t.Factors[c.Factor].Codes[row]) {
			return false
		}
	}
	return true
}

// within returns those of the rows that meet all the conditions. It may return rows itself.
func (t *Table) within(segment []Condition, rows []int) []int {
	if len(segment) == 0 {
		return rows
	}
	return filter(rows, func(row int) bool { return t.meets(segment, row) })
}

// outside returns those of the rows that do not meet a condition.
func (t *Table) outside(c Condition, rows []int) []int {
	codes := t.Factors[c.Factor].Codes
	return filter(rows, func(row int) bool { return !slices.Contains(c.Codes, codes[row]) })
}

// filter returns a new slice of the rows that keep accepts.
func filter(rows []int, keep func(row int) bool) []int {
	var kept []int
	for _, row := range rows {
		if keep(row) {
			kept = append(kept, row)
		}
	}
	return kept
}
