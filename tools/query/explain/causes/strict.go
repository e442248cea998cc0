package causes

import (
	"math"
	"slices"

	"github.com/callboard/callboard/tools/query/stats"
)

// These take the places of significance and onsetMargin in a Strict table. Where the signal is
// weak, the margin leaves about one guilty release in twenty unnamed.
const (
	strictSignificance = 0.01
	strictOnsetMargin  = 3
)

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

// onlyStartsLower reports whether a term may only mark the rows whose values were small before a
// change. The same amount added to every row, as by a longer prompt, is a larger ratio for those.
// Such a term is a cause only if its rows also changed by a larger amount than the others.
func (s *search) onlyStartsLower(terms []term, i int, g *grouping, direction float64) bool {
	const lower = 1.5
	if terms[i].isPeriod() || terms[i].field.Release || terms[i].field.Stratum {
		return false
	}
	// Index 0 is for the rows outside the term, and 1 for those in it.
	var usual, change [2]stats.Sample
	left := g.residuals(g.amounts)
	for row := range s.rowsOf(without(terms, i)).Intersection(g.selected).EachSet() {
		side := 0
		if terms[i].rows.Test(row) {
			side = 1
		}
		usual[side].Add(g.amounts[row] - left[row])
		change[side].Add(left[row] * math.Copysign(1, direction))
	}
	if usual[0].N == 0 || usual[0].Mean() < lower*usual[1].Mean() {
		return false
	}
	// The baseline's means are uncertain too, which about doubles the variance.
	return change[1].Mean() < minChangeRatio*change[0].Mean() || stats.TTest(change[1].Shrink(2), change[0].Shrink(2)) > strictSignificance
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
