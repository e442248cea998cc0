package rules

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/regexset"
)

// A column is a field that a set's rules read as text, with all that they look for
// in it. However many rules there are, a text is fetched, parsed and searched once.
type column struct {
	field    field
	patterns []*regexset.Pattern
	literals map[string]int // Indexes in patterns, by their Text.
	set      *regexset.Set
}

// add adds a pattern to the column, and returns its index. Equal literals share one.
func (c *column) add(pattern *regexset.Pattern) int {
	at, ok := c.literals[pattern.Text]
	if !ok || pattern.Text == "" {
		at = len(c.patterns)
		c.literals[pattern.Text], c.patterns = at, append(c.patterns, pattern)
	}
	return at
}

// columnOf returns the index of a field's column, and adds the column if it is new.
func (s *Set) columnOf(f field) int {
	at, ok := s.columnIndexes[f.name]
	if !ok {
		at = len(s.columns)
		s.columnIndexes[f.name], s.columns = at, append(s.columns, &column{field: f, literals: map[string]int{}})
	}
	return at
}

// cell is a column's text in one span, with the lazily computed results of trimming, parsing and
// searching it.
type cell struct {
	text                        string
	isTrimmed, parsed, searched bool
	trimmed                     string
	number                      float64
	matched                     []uint64 // A bit for each pattern.
}

func (c *cell) trim() string {
	if !c.isTrimmed {
		c.isTrimmed, c.trimmed = true, strings.TrimSpace(c.text)
	}
	return c.trimmed
}

// slot holds a column's cell for the span that the scorer is at. It is stale if its visit is not
// the scorer's.
type slot struct {
	visit uint64
	*cell
	own cell
}

// sharedCellKey identifies a cell that is the same for all of a trace's spans, or for all those
// of one source.
type sharedCellKey struct {
	column int
	source *trace.Source
}

const maxSharedCells = 1 << 16

// cell returns the cell of a column for the current span, and reads the field on first use.
func (s *Scorer) cell(at int) *cell {
	slot := &s.slots[at]
	if slot.visit == s.visit {
		return slot.cell
	}
	slot.visit, slot.cell = s.visit, &slot.own
	f := &s.set.columns[at].field
	if f.shared != nil {
		if source, ok := f.shared(s); ok {
			key := sharedCellKey{at, source}
			slot.cell = s.shared[key]
			if slot.cell != nil {
				return slot.cell
			}
			if s.shared == nil || len(s.shared) == maxSharedCells {
				s.shared = map[sharedCellKey]*cell{}
			}
			slot.cell = new(cell)
			s.shared[key] = slot.cell
		}
	}
	slot.text, slot.isTrimmed, slot.parsed, slot.searched = f.text(s), false, false, false
	return slot.cell
}

// numberOf returns a function that reads a field as a number, or as NaN if it is none.
func (s *Set) numberOf(f field) func(*Scorer) float64 {
	if !f.untyped {
		return f.number
	}
	at := s.columnOf(f)
	return func(s *Scorer) float64 {
		c := s.cell(at)
		if !c.parsed {
			c.parsed, c.number = true, parseNumber(c.trim())
		}
		return c.number
	}
}

// matching returns the condition that a field matches a pattern, and adds the pattern to the
// rule's cost.
func (b *ruleBuilder) matching(f field, pattern *regexset.Pattern) condition {
	b.cost.addPattern(f.name, pattern)
	if at := slices.Index(textFields[:], f.name); at >= 0 {
		b.locators[at] = append(b.locators[at], patternLocator(pattern))
	}
	return func(set *Set) predicate {
		at := set.columnOf(f)
		column := set.columns[at]
		n := column.add(pattern)
		return func(s *Scorer) bool {
			c := s.cell(at)
			if !c.searched {
				s.search(column, c)
			}
			return c.matched[n/64]>>(n%64)&1 != 0
		}
	}
}

// search runs all of a column's patterns over a cell, and records which matched.
func (s *Scorer) search(column *column, c *cell) {
	c.searched, c.matched = true, append(c.matched[:0], make([]uint64, len(column.patterns)/64+1)...)
	s.matches, _ = column.set.Append(s.ctx, s.matches[:0], c.text) // Score asks the context itself.
	for _, match := range s.matches {
		c.matched[match.Pattern/64] |= 1 << (match.Pattern % 64)
	}
}
