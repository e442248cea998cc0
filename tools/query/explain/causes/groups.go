package causes

import (
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query/stats"
)

const (
	// maxGroupFields is the most fields, apart from strata, that define like groups.
	maxGroupFields = 4
	// minVarianceShare is the least part of the baseline's variance that a field must account
	// for to define groups.
	minVarianceShare = 0.01
)

// grouping divides the rows that have a value into groups of like rows.
type grouping struct {
	// selected and baseline are the rows of each side that have a value.
	selected, baseline *bitset.BitSet
	// of has each row's group, which is below count.
	of    []uint32
	count uint32
	// splits are the features that tell the groups apart.
	splits []Cause
	// amounts are the figure's own values, before they are put on the scale of the tests.
	amounts []float64
}

// groupLikeRows groups rows by the table's strata, and then by the features that best predict the
// baseline's values. A release or a prompt never defines a group: what it does is a change.
func groupLikeRows(t *Table, valued *bitset.BitSet, values []float64) *grouping {
	g := &grouping{selected: valued.Intersection(t.Selected), baseline: valued.Difference(t.Selected), of: make([]uint32, t.size()), count: 1}
	candidates, tests := candidatesIn(t, valued)
	for _, c := range candidates {
		for _, feature := range c.features {
			if c.Stratum && feature.Operator == Equal {
				g.split(c, feature)
			}
		}
	}
	for range maxGroupFields {
		noise := residuals{values: g.residuals(values)}
		total := noise.sample(g.baseline, g.baseline)
		var best *candidate
		var bestFeatures []*Feature
		bestFit := minVarianceShare * total.N * total.Variance()
		for _, c := range candidates {
			if c.redundant || c.Release || c.successive {
				continue
			}
			var predictive []*Feature
			fit := 0.0
			for _, feature := range c.features {
				in := noise.sample(feature.Rows, g.baseline)
				out := total.Minus(in)
				if differ(in.Shrink(t.designEffect()), out.Shrink(t.designEffect()), tests) {
					predictive, fit = append(predictive, feature), max(fit, stats.BetweenSquares(in, out))
				}
			}
			if fit > bestFit*(1+tie) && (!c.AnySpan || !followsRelease(c, candidates, valued, tests)) {
				best, bestFeatures, bestFit = c, predictive, fit
			}
		}
		if best == nil {
			break
		}
		for _, feature := range best.features {
			// A field of a few values is split whole, since each may differ from each other.
			const few = 8
			if len(best.features) <= few || slices.Contains(bestFeatures, feature) {
				g.split(best, feature)
			}
		}
	}
	return g
}

// differ reports whether two means differ beyond chance, in either direction, in one of so many tests.
func differ(a, b stats.Sample, tests int) bool {
	return 2*min(stats.TTest(a, b), stats.TTest(b, a)) < significance/float64(tests)
}

// split moves the rows that have a feature into groups of their own.
func (g *grouping) split(c *candidate, feature *Feature) {
	moved := make([]uint32, g.count)
	for row := range feature.Rows.EachSet() {
		group := g.of[row]
		if moved[group] == 0 {
			moved[group] = g.count
			g.count++
		}
		g.of[row] = moved[group]
	}
	g.splits = append(g.splits, Cause{Field: c.Field, Feature: feature})
}

// samples returns the sample of each group's values among some rows.
func (g *grouping) samples(rows *bitset.BitSet, values []float64) []stats.Sample {
	samples := make([]stats.Sample, g.count)
	for row := range rows.EachSet() {
		samples[g.of[row]].Add(values[row])
	}
	return samples
}

// residuals returns each row's value less the mean of its group in the baseline. It is NaN for a
// row whose group the baseline lacks.
func (g *grouping) residuals(values []float64) []float64 {
	usual := g.samples(g.baseline, values)
	left := make([]float64, len(values))
	for row, group := range g.of {
		left[row] = values[row] - usual[group].Mean()
		switch {
		case usual[group].N == 0:
			left[row] = math.NaN()
		case math.Abs(left[row]) <= 1e-9*math.Abs(values[row]):
			// Rounding errors would pass for a change among values that are all the same.
			left[row] = 0
		}
	}
	return left
}

// fields returns the names of the fields that define the groups.
func (g *grouping) fields() (names []string) {
	for _, split := range g.splits {
		if len(names) == 0 || names[len(names)-1] != split.Field.Name {
			names = append(names, split.Field.Name)
		}
	}
	return names
}

// followsRelease reports whether a span's field, such as the tools that run, changed its values
// with a release. It then describes what the release does, and not what kind of request a row is.
func followsRelease(c *candidate, candidates []*candidate, scope *bitset.BitSet, tests int) bool {
	// A share that only drifts is a change of mix, so one of the two must be nearly nothing.
	const minRatio = 20
	for _, release := range candidates {
		if !release.Release || !release.successive || release.redundant {
			continue
		}
		for _, feature := range c.features {
			has := membership{selected: feature.Rows}
			total := has.sample(scope, scope)
			for _, version := range release.features {
				high := has.sample(version.Rows, scope)
				low := total.Minus(high)
				if high.Mean() < low.Mean() {
					high, low = low, high
				}
				if high.Mean() >= minRatio*low.Mean() && stats.Fisher(high, low) < significance/float64(tests*len(release.features)) {
					return true
				}
			}
		}
	}
	return false
}
