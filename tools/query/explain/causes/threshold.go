package causes

import (
	"math"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/stats"
)

// maxCuts is how many thresholds are tried on a numeric field, in each direction.
const maxCuts = 128

// AddThresholds gives a numeric field the AtLeast and AtMost features that best separate the
// selection from the baseline. lowest and highest have each row's least and greatest value, or NaN.
func (t *Table) AddThresholds(f *Field, lowest, highest []float64) {
	t.addBestThreshold(f, AtLeast, highest, 1)
	t.addBestThreshold(f, AtMost, lowest, -1)
}

// AddQuartiles gives a numeric field AtLeast and AtMost features at its quartiles, which suit
// Decompose, since they do not depend on the sides.
func (t *Table) AddQuartiles(f *Field, lowest, highest []float64) {
	sorted := spread(highest, func(uint) bool { return true })
	if len(sorted) == 0 {
		return
	}
	for _, cut := range slices.Compact([]float64{sorted[len(sorted)/4], sorted[len(sorted)/2], sorted[len(sorted)*3/4]}) {
		f.Features = append(f.Features, t.threshold(AtLeast, highest, 1, cut), t.threshold(AtMost, lowest, -1, cut))
	}
}

// spread returns, in ascending order, up to maxCuts of the values of some rows, taken at even
// steps, and their least and greatest.
func spread(values []float64, wanted func(row uint) bool) (picked []float64) {
	var all []float64
	for row, value := range values {
		if !math.IsNaN(value) && wanted(uint(row)) {
			all = append(all, value)
		}
	}
	if len(all) == 0 {
		return nil
	}
	for i := 0; i < len(all); i += len(all)/maxCuts + 1 {
		picked = append(picked, all[i])
	}
	picked = append(picked, slices.Min(all), slices.Max(all))
	slices.Sort(picked)
	return picked
}

// addBestThreshold adds the feature "sign·value ≥ sign·cut" with the best cut.
func (t *Table) addBestThreshold(f *Field, operator string, values []float64, sign float64) {
	cuts := slices.Compact(spread(values, t.Selected.Test))
	for i := range cuts {
		cuts[i] *= sign
	}
	slices.Sort(cuts)
	// bins[i] has the rows that reach exactly i of the cuts.
	bins := make([]stats.Sample, len(cuts)+1)
	membership := membership{selected: t.Selected}
	var total, in stats.Sample
	for row, value := range values {
		reached := 0
		if !math.IsNaN(value) {
			var exact bool
			reached, exact = slices.BinarySearch(cuts, sign*value)
			if exact {
				reached++
			}
		}
		bins[reached].Add(membership.at(uint(row)))
		total.Add(membership.at(uint(row)))
	}
	bestCut, bestFit := 0.0, 0.0
	for i, cut := range slices.Backward(cuts) {
		in = in.Plus(bins[i+1])
		out := total.Minus(in)
		if fit := stats.BetweenSquares(in, out); in.Mean() > out.Mean() && fit > bestFit {
			bestCut, bestFit = cut, fit
		}
	}
	// Neighbouring cuts are nearly the same test, so they count for less than one each.
	f.Unlisted += min(len(cuts), maxCuts/4)
	if bestFit > 0 {
		f.Features = append(f.Features, t.threshold(operator, values, sign, sign*bestCut))
	}
}

func (t *Table) threshold(operator string, values []float64, sign, cut float64) *Feature {
	feature := &Feature{Operator: operator, Values: []column.Value{column.OfNumber(cut)}, Rows: t.NoRows()}
	for row, value := range values {
		if sign*value >= sign*cut {
			feature.Rows.Set(uint(row))
		}
	}
	return feature
}
