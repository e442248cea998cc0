package causes

import (
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
)

// Cleared is a release or a prompt that came into use before a problem began, and too long before
// to be its cause.
type Cleared struct {
	Field string
	Value column.Value
	// Since is the start of its first row.
	Since wire.Time
	// Passed counts the rows from then until the onset that meet the problem's causes.
	Passed int
}

// clearedReleases returns the releases that were the latest at the onset of terms[i], which is a
// period. It leaves out one that would fit about as well as that onset.
func (s *search) clearedReleases(terms []term, i int) (cleared []Cleared) {
	p, others := terms[i].period, s.rowsOf(without(terms, i))
	for _, c := range s.candidates {
		if !p.begins || !c.Release || !c.successive || c.redundant {
			continue
		}
		var latest *Feature
		since := firstRow(s.scope)
		for _, feature := range c.features {
			if first := firstRow(feature.Rows.Intersection(s.scope)); feature.Operator == Equal && first > since && first < p.first {
				latest, since = feature, first
			}
		}
		if latest == nil {
			continue
		}
		fromRelease := s.outcome.sample(others, s.table.NoRows().SetRange(since, p.end))
		if s.evidenceOf(terms) > s.evidence(fromRelease)+onsetMargin {
			cleared = append(cleared, Cleared{c.Name, latest.Values[0], s.table.Starts[since], int(others.OnesBetween(since, p.first))})
		}
	}
	return cleared
}
