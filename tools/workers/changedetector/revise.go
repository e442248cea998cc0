package changedetector

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/shift"
)

const (
	// ampleBaseline is how many values before its onset are enough to test a change again.
	ampleBaseline = 200
	// returnValues is how many of the latest values must be back at the earlier figure to end a
	// change that can no longer be tested.
	returnValues = 50
)

// revise returns a workflow's changes, given those that are stored and those that its table shows.
// A found change takes the id of the stored one that it resembles most. A stored change that was not
// found is withdrawn, unless the traces from before it are no longer there to compare with.
func revise(project ident.ID, t *table, stored, found []changes.Change) []changes.Change {
	revised := slices.Clone(found)
	matched := make([]bool, len(stored))
	for _, pair := range likelyPairs(stored, found) {
		if c := &revised[pair.found]; c.ID.IsZero() && !matched[pair.stored] {
			matched[pair.stored], c.ID = true, stored[pair.stored].ID
			c.Earlier = append(t.episodesBeforeRows(stored[pair.stored]), c.Earlier...)
		}
	}
	for n := range revised {
		if revised[n].ID.IsZero() {
			revised[n].ID = newID(project, revised[n], slices.Concat(stored, revised))
		}
	}
	for n, c := range stored {
		if matched[n] || c.End() <= t.oldest {
			continue
		}
		if !c.Withdrawn {
			c = t.withoutEvidence(c)
		}
		revised = append(revised, c)
	}
	return revised
}

// newID returns an id for a change that none of the others has.
func newID(project ident.ID, c changes.Change, others []changes.Change) ident.ID {
	for n := 0; ; n++ {
		id := ident.Derive(project, fmt.Sprintf("change %q %s %q %d %d", c.Workflow, c.Signals[0].Kind, c.Signals[0].Subject, int64(c.Since), n))
		if !slices.ContainsFunc(others, func(other changes.Change) bool { return other.ID == id }) {
			return id
		}
	}
}

// pair is a stored change and a found one that may be the same, by their indexes.
type pair struct{ stored, found, likeness int }

// likelyPairs returns the pairs that may be the same change, the likeliest first.
func likelyPairs(stored, found []changes.Change) (pairs []pair) {
	for s := range stored {
		for f := range found {
			if score := likeness(&stored[s], &found[f]); score > 0 {
				pairs = append(pairs, pair{s, f, score})
			}
		}
	}
	distance := func(p pair) float64 { return math.Abs(float64(stored[p.stored].Since) - float64(found[p.found].Since)) }
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(b.likeness-a.likeness, cmp.Compare(distance(a), distance(b))) })
	return pairs
}

// likeness rates how much a found change resembles a stored one, and is 0 if it is another. They must
// share a figure and some traces, or else be the same figure of the same segment at another time.
func likeness(stored, found *changes.Change) (score int) {
	sharesFigure := slices.ContainsFunc(stored.Signals, func(a changes.Signal) bool {
		return slices.ContainsFunc(found.Signals, func(b changes.Signal) bool { return sameFigure(a, b) })
	})
	overlaps := slices.ContainsFunc(stored.Episodes(), func(p changes.Period) bool { return slices.ContainsFunc(found.Episodes(), p.Overlaps) })
	sameLead, samePlace := sameFigure(stored.Signals[0], found.Signals[0]), sameSegment(stored.Segment, found.Segment)
	if !sharesFigure || disjoint(stored.Segment, found.Segment) || !overlaps && (!sameLead || !samePlace) {
		return 0
	}
	// Each of these outweighs all that follow it.
	for _, holds := range []bool{overlaps, !stored.Withdrawn, sameLead, samePlace, true} {
		score *= 2
		if holds {
			score++
		}
	}
	return score
}

// episodesBeforeRows returns the episodes of a change that ended before the table's first row, and
// whose traces still exist.
func (t *table) episodesBeforeRows(c changes.Change) (episodes []changes.Period) {
	for _, p := range c.Episodes() {
		if !c.Withdrawn && p.End() <= t.Start[0] && p.End() > t.oldest {
			episodes = append(episodes, p)
		}
	}
	return episodes
}

// withoutEvidence returns what becomes of a change that the table does not show. With its baseline
// still in the table, it was chance. Otherwise it stands until its figure returns.
func (t *table) withoutEvidence(c changes.Change) changes.Change {
	lead := c.Signals[0]
	onset, _ := slices.BinarySearch(t.Start, c.Since)
	at := slices.IndexFunc(t.Series, func(s shift.Series) bool { return sameFigure(t.signalOf(&s), lead) })
	baseline := onset
	if at >= 0 {
		baseline = len(t.rowsWithValues(at, nil, 0, onset))
	}
	if baseline >= min(lead.BeforeTraces/2, ampleBaseline) {
		c.Withdrawn = true
		return c
	}
	if at < 0 || c.Until != 0 {
		return c
	}
	rows := t.rowsWithValues(at, c.Segment, onset, len(t.Start))
	if len(rows) < returnValues {
		return c
	}
	rows = rows[len(rows)-returnValues:]
	mean := 0.0
	for _, row := range rows {
		mean += t.Series[at].Values[row] / returnValues
	}
	if isNegated(&t.Series[at]) {
		mean = -mean
	}
	if 3*math.Abs(mean-lead.Before) < math.Abs(mean-lead.After) {
		c.Until = asStored(t.Start[rows[0]])
	}
	return c
}

// rowsWithValues returns the rows in a range that are in a stored segment and have a value of a series.
// A condition on a field that is no factor holds, since such a field has come to have one value.
func (t *table) rowsWithValues(series int, segment []fixes.Condition, from, to int) (rows []int) {
	for row := from; row < to; row++ {
		if !math.IsNaN(t.Series[series].Values[row]) {
			rows = append(rows, row)
		}
	}
	for _, condition := range segment {
		at := slices.IndexFunc(t.Factors, func(f shift.Factor) bool { return f.Field == condition.Field })
		if at < 0 {
			continue
		}
		factor := &t.Factors[at]
		accepted := make([]bool, len(factor.Values))
		for code := range accepted {
			accepted[code] = slices.Contains(valuesOf(condition), conditionOf(factor, []uint32{uint32(code)}).Concealed().Value)
		}
		rows = slices.DeleteFunc(rows, func(row int) bool { return !accepted[factor.Codes[row]] })
	}
	return rows
}
