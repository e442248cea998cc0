package causes

import (
	"slices"

	"github.com/callboard/callboard/tools/query/stats"
)

// strictSignificance takes the place of significance in a Strict table.
const strictSignificance = 0.01

// predatesRows reports whether a term names a release that was already in use at the first row.
// Nothing then shows that the problem began with it.
func (s *search) predatesRows(t term) bool {
	return t.field.Release && t.field.successive && t.rows.Test(firstRow(s.scope))
}

// isAmbiguous reports whether a feature of another field fits about as well as a term. One that has
// nearly the same rows is the same fact under another name, and one that has all of the term's rows
// and more is less specific, so neither counts.
func (s *search) isAmbiguous(terms []term, i int) bool {
	const nearlyAll = 0.95
	others := s.rowsOf(without(terms, i))
	own := others.Intersection(terms[i].rows)
	return slices.ContainsFunc(s.rivals(terms, i), func(rival term) bool {
		return float64(own.IntersectionCardinality(rival.rows)) < nearlyAll*float64(own.Count())
	})
}

// Shifted reports whether a feature's share of the selection differs beyond chance from its share
// of the baseline.
func (t *Table) Shifted(feature *Feature) bool {
	has := membership{selected: feature.Rows}
	selected := has.sample(t.Selected, t.Selected)
	others := t.Selected.Complement()
	baseline := has.sample(others, others)
	return min(stats.Fisher(selected, baseline), stats.Fisher(baseline, selected)) < changeSignificance/4
}
