package causes

import (
	"math"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query/stats"
)

const (
	// changeSignificance is the level of the tests that a figure or a mix changed at all.
	changeSignificance = 0.004
	// minMixShare is the least size of the mix part, relative to the other, for it to have a cause.
	minMixShare = 0.1
)

// Decomposition divides the difference of a figure, the selection's less the baseline's, into
// parts that add up to Total.
type Decomposition struct {
	Total float64
	// Within is the part that is a change inside like groups.
	Within Part
	// Mix is the part that is only a different mix of the groups. A group that one side lacks counts here.
	Mix Part
	// Volume is the part of a sum that is only a different number of rows.
	Volume float64
	// GroupedBy names the fields that define like groups.
	GroupedBy []string
}

// Part is one part of a difference. Its Finding is the segment in which a change lies, or the
// group whose share grew.
type Part struct {
	Amount       float64
	BeyondChance bool
	Finding
}

// Main returns the larger of the parts that are beyond chance, or nil if neither is.
func (d *Decomposition) Main() *Part {
	switch {
	case d.Mix.BeyondChance && (!d.Within.BeyondChance || math.Abs(d.Mix.Amount) > math.Abs(d.Within.Amount)):
		return &d.Mix
	case d.Within.BeyondChance:
		return &d.Within
	}
	return nil
}

// Decompose explains why a figure differs between the selection and the baseline. It returns nil
// if a side has no value.
func Decompose(t *Table, f *Figure) *Decomposition {
	g, values := groupsOf(t, f)
	if g == nil {
		return nil
	}
	d := amounts(f, g)
	d.GroupedBy = g.fields()
	d.Within.Finding, d.Within.BeyondChance = locateChange(t, g, values, d.Within.Amount)
	if math.Abs(d.Mix.Amount) > minMixShare*math.Abs(d.Within.Amount) {
		d.Mix.Finding = grownGroup(t, g, values, d.Mix.Amount)
	}
	d.Mix.BeyondChance = d.Mix.Rows != nil
	return d
}

// FindChange explains why a figure is known to be higher in the selection, or lower if direction
// is negative. The causes are the segment in which like rows changed, or else a setting whose share
// grew, such as a dearer model. A different mix of callers is never a cause.
func FindChange(t *Table, f *Figure, direction float64) Finding {
	g, values := groupsOf(t, f)
	if g == nil {
		return Finding{}
	}
	d := amounts(f, g)
	if direction*d.Mix.Amount > max(0, direction*d.Within.Amount) {
		if grown := grownGroup(t, g, values, direction); grown.Rows != nil && grown.Causes[0].Field.Setting {
			return grown
		}
	}
	if f.isRate() && len(g.splits) == 0 {
		if found := locateEvents(t, f, direction); found.Began != nil {
			return found
		}
	}
	found, _ := locateChange(t, g, values, direction)
	return found
}

// locateEvents explains a change of a rate by the rows that have the worse of its two values. Their
// exact likelihood places an onset far better than the residuals' normal one.
func locateEvents(t *Table, f *Figure, direction float64) Finding {
	events, valued := *t, t.NoRows()
	events.Selected = t.NoRows()
	for _, row := range f.rows {
		valued.Set(uint(row))
		events.Selected.SetTo(uint(row), (f.values[row] == 1) == (direction > 0))
	}
	s := newSearch(&events, newMembership(&events), valued, true)
	return s.finding(s.explain())
}

// groupsOf returns the groups of like rows, and the figure's values on the scale of the tests.
// The groups are nil if a side has no value.
func groupsOf(t *Table, f *Figure) (*grouping, []float64) {
	valued := t.NoRows()
	for _, row := range f.rows {
		valued.Set(uint(row))
	}
	if selected := valued.IntersectionCardinality(t.Selected); selected == 0 || selected == valued.Count() {
		return nil, nil
	}
	values := f.robust()
	g := groupLikeRows(t, valued, values)
	g.amounts = f.values
	return g, values
}

// amounts divides the difference by reweighting each side to the other's mix of groups, and
// taking the mean of the two results. For a mean this is Kitagawa's decomposition, and for a
// quantile it is that of DiNardo, Fortin and Lemieux.
func amounts(f *Figure, g *grouping) *Decomposition {
	const baseline, selection = 0, 1
	sizes := [2][]stats.Sample{g.samples(g.baseline, f.values), g.samples(g.selected, f.values)}
	// figure returns the mean or the quantile with one side's mix of groups and one side's values in them.
	figure := func(mix, values int) float64 {
		value, weight := f.weighted(func(row uint32) float64 {
			group, source, side := g.of[row], values, baseline
			if sizes[values][group].N == 0 {
				source = mix
			}
			if g.selected.Test(uint(row)) {
				side = selection
			}
			if side != source {
				return 0
			}
			return sizes[mix][group].N / sizes[side][group].N
		})
		if f.statistic == Quantile {
			return value
		}
		return value / weight
	}
	after, before := figure(selection, selection), figure(baseline, baseline)
	d := &Decomposition{Total: after - before}
	d.Mix.Amount = (after - figure(baseline, selection) + figure(selection, baseline) - before) / 2
	d.Within.Amount = d.Total - d.Mix.Amount
	if f.statistic == Sum {
		rowsAfter, rowsBefore := float64(g.selected.Count()), float64(g.baseline.Count())
		d.Total = rowsAfter*after - rowsBefore*before
		d.Volume = (rowsAfter - rowsBefore) * (after + before) / 2
		d.Mix.Amount *= (rowsAfter + rowsBefore) / 2
		d.Within.Amount *= (rowsAfter + rowsBefore) / 2
	}
	return d
}

// grownGroup returns the feature whose larger share of the selection does most to move the figure
// in the direction of mix, if its share grew beyond chance.
func grownGroup(t *Table, g *grouping, values []float64, mix float64) (found Finding) {
	valued := g.selected.Union(g.baseline)
	level, side := residuals{values: values}, membership{selected: t.Selected}
	allLevels, allSides := level.sample(valued, valued), side.sample(valued, valued)
	bestEffect := 0.0
	for _, split := range g.splits {
		in, sides := level.sample(split.Rows, valued), side.sample(split.Rows, valued)
		growth := sides.Sum/allSides.Sum - (sides.N-sides.Sum)/(allSides.N-allSides.Sum)
		effect := growth * (in.Mean() - allLevels.Minus(in).Mean()) * math.Copysign(1, mix)
		p := stats.Fisher(sides.Shrink(t.designEffect()), allSides.Minus(sides).Shrink(t.designEffect()))
		if p < changeSignificance/float64(len(g.splits)) && effect > bestEffect {
			bestEffect, found = effect, Finding{Causes: []Cause{split}, Rows: split.Rows}
		}
	}
	return found
}

// locateChange reports whether like rows changed beyond chance in the direction of amount, and finds
// the segment in which they did. A segment that moved the other way does not explain the figure.
func locateChange(t *Table, g *grouping, values []float64, amount float64) (Finding, bool) {
	change := residuals{values: g.residuals(values)}
	selected := t.NoRows()
	for row := range g.selected.EachSet() {
		selected.SetTo(row, !math.IsNaN(change.values[row]))
	}
	if amount < 0 {
		for row := range change.values {
			change.values[row] *= -1
		}
	}
	// Between two periods the search covers both, so that a release can be the segment. Otherwise
	// the sides' own conditions tell them apart, and it is among the selected rows.
	scope := selected
	if t.SameConditions {
		scope = selected.Union(g.baseline)
	}
	change.variance = change.sample(scope, scope).Variance()
	changedOverall := changePValue(t, g, change, selected, nil) < changeSignificance/2
	if change.variance == 0 {
		return Finding{}, changedOverall
	}
	s := newSearch(t, change, scope, true)
	// The first search only estimates the noise, which is often greater where the change lies.
	if first := s.best(); len(first) > 0 {
		in := change.sample(s.rowsOf(first), scope)
		change.variance = max(in.Variance(), s.total.Minus(in).Variance(), change.variance/100)
		s.setOutcome(change)
	}
	terms := s.explain()
	for i := len(terms) - 1; i >= 0 && t.Strict; i-- {
		if s.onlyStartsLower(terms, i, g, amount) {
			terms = without(terms, i)
		}
	}
	found := s.finding(terms)
	if found.Rows == nil || changePValue(t, g, change, found.Rows.Intersection(selected), found.Causes) > s.level() {
		return Finding{}, changedOverall
	}
	return found, true
}

// changePValue tests some selected rows against the baseline's rows of the same groups. Those are
// limited by each cause that the baseline has too, so that what was always so is no change.
func changePValue(t *Table, g *grouping, change residuals, rows *bitset.BitSet, causes []Cause) float64 {
	const enoughRows = 5
	after := g.samples(rows, change.values)
	like := t.NoRows()
	for row := range g.baseline.EachSet() {
		like.SetTo(row, after[g.of[row]].N > 0)
	}
	for _, cause := range causes {
		if !cause.Field.Release && like.IntersectionCardinality(cause.Rows) >= enoughRows {
			like.InPlaceIntersection(cause.Rows)
		}
	}
	return stats.TTest(change.sample(rows, rows).Shrink(t.designEffect()), change.sample(like, like).Shrink(t.designEffect()))
}
