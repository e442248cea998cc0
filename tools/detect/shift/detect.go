package shift

import (
	"math"
	"slices"
)

const (
	// falseAlarms bounds the expected number of changes that pass the test by chance, among all
	// workflows, while their tables fill. The bound is loose, and most of those are too small to matter.
	falseAlarms = 0.02
	// maxSearches is the most times that one series is scanned, and maxCandidates the most
	// candidates of one scan that are examined.
	maxSearches   = 7
	maxCandidates = 8
)

// detector holds what the searches of one table share.
type detector struct {
	*Table
	factors []*factor
	// watched is the number of series in all workflows, and segments the number of this table's segments.
	watched, segments float64
}

// Detect returns the table's changes for the worse, in order of onset. workflows is the number of
// tables that are watched together, which share one allowance for false alarms.
func Detect(t *Table, workflows int) []Shift {
	d := &detector{Table: t, factors: factorsOf(t), watched: float64(max(1, workflows) * len(t.Series)), segments: 1}
	for _, by := range d.factors {
		if by.scanned() {
			d.segments += float64(len(by.Values))
		}
	}
	var changes []*change
	for series := range t.Series {
		changes = append(changes, d.changesOf(series)...)
	}
	return d.shifts(changes)
}

// tests returns the number of tests for which the p-value of a change is corrected, in a segment
// with some conditions. This is a weighted Bonferroni correction: the whole has as large a part of
// the allowance as all segments of one condition together, and as all those of two. Each row counts
// as a test, since it is both a possible onset and an occasion to look again.
func (d *detector) tests(f *figure, conditions int) float64 {
	cuts := float64(min(len(f.cuts), scanLevels)) / 2
	return d.watched * math.Pow(d.segments, float64(conditions)) * float64(len(f.rows)) * cuts
}

// required returns the evidence that a change needs, in a segment with some conditions.
func (d *detector) required(f *figure, conditions int) float64 {
	return evidenceFor(falseAlarms / d.tests(f, conditions))
}

// pValue returns the corrected p-value of a change.
func (d *detector) pValue(c *change) float64 {
	return min(1, d.tests(c.figure, len(c.segment))*chance(c.evidence))
}

// changesOf returns the changes of one series. It compares within each model or other choice of
// the team first. If that shows nothing it compares across them, since their mix is a choice too.
func (d *detector) changesOf(series int) []*change {
	f := newFigure(d.Table, series, d.factors)
	if f == nil {
		return nil
	}
	changes := d.search(f)
	choices := slices.DeleteFunc(slices.Clone(f.adjustedBy), func(by *factor) bool { return by.Role != Team })
	if len(changes) > 0 || len(choices) == 0 {
		return changes
	}
	// Comparing across one choice at a time keeps the spread of the others out of the test.
	for n := 0; len(choices) > 1 && n < len(choices) && len(changes) == 0; n++ {
		changes = d.changesOfMix(series, choices[n:n+1], func(by *factor) bool { return by == choices[n] })
	}
	if len(changes) > 0 {
		return changes
	}
	return d.changesOfMix(series, choices, func(by *factor) bool { return by.Role == Team })
}

// changesOfMix returns the changes of a series that come from a different mix of one of the
// team's choices. It does not adjust the series by the factors that across accepts.
func (d *detector) changesOfMix(series int, choices []*factor, across func(*factor) bool) (changes []*change) {
	for _, c := range d.search(newFigure(d.Table, series, slices.DeleteFunc(slices.Clone(d.factors), across))) {
		for _, by := range choices {
			if grown := d.grownCodes(c, by); grown != nil {
				changes = append(changes, d.confineTo(c, Condition{by.index, grown}))
				break
			}
		}
	}
	return changes
}

// confineTo narrows a change's condition on a factor to those of its values that have just come
// into use. An older value that is dearer than the rest may have joined them, though it is unchanged.
func (d *detector) confineTo(c *change, grown Condition) *change {
	at := slices.IndexFunc(c.segment, func(in Condition) bool { return in.Factor == grown.Factor })
	if at < 0 {
		return c
	}
	grown.Codes = slices.DeleteFunc(grown.Codes, func(code uint32) bool { return !slices.Contains(c.segment[at].Codes, code) })
	if len(grown.Codes) == 0 || len(grown.Codes) == len(c.segment[at].Codes) {
		return c
	}
	narrower := d.restrict(c, grown)
	if narrower == nil || c.clearlyWorse(d.outside(grown, c.before()), d.outside(grown, c.during())) {
		return c
	}
	narrower.p = c.p
	return narrower
}

// search finds a figure's changes by binary segmentation: after each one, it searches the rows
// outside it for another problem, and the rows inside it for a further step. It divides the
// rows at a harmless change too, since that may have more evidence than a problem and hide it.
func (d *detector) search(f *figure) []*change {
	var changes []*change
	// Each part to search is some rows, and the segment that they all belong to.
	type part struct {
		rows    []int
		segment []Condition
	}
	parts := []part{{rows: f.rows}}
	for i := 0; i < min(len(parts), maxSearches); i++ {
		p := parts[i]
		c, harmful := d.strongest(f, p.rows)
		if c == nil {
			continue
		}
		from, to := c.bounds()
		outside := filter(p.rows, func(row int) bool { return row < from || row >= to || !d.meets(c.segment, row) })
		c.segment = slices.Concat(p.segment, c.segment)
		parts = append(parts, part{outside, p.segment}, part{c.during(), c.segment})
		if harmful {
			changes = append(changes, c)
		}
	}
	return d.dropHarmlessSteps(d.joinDrifts(dropIntersections(changes)))
}

// strongest returns the harmful change with the most evidence among some rows. If there is none,
// it returns the strongest harmless one that is beyond chance and lasts, or else nil.
func (d *detector) strongest(f *figure, rows []int) (strongest *change, harmful bool) {
	if len(rows) < minBefore+minShown {
		return nil, false
	}
	// The scan's coarse blocks and cuts understate the evidence.
	candidates := d.scan(f, rows, d.required(f, 1)/2)
	for _, found := range candidates[:min(len(candidates), maxCandidates)] {
		c := locate(f, found.segment, d.within(found.segment, rows), found.from, found.to)
		if c == nil {
			continue
		}
		// A change that is too small or too unsure may be neither in the segment that it is confined to.
		narrowed := d.resegment(c, rows)
		if narrowed == nil {
			continue
		}
		narrowed.p = d.pValue(c)
		// A new value may differ from the others without any change, unless the figure counts failures.
		if !narrowed.borrowedPast || f.failure {
			narrowed.p = min(narrowed.p, d.pValue(narrowed))
		}
		if narrowed.p > falseAlarms {
			continue
		}
		if d.holds(narrowed) {
			return narrowed, true
		}
		if strongest == nil && !narrowed.ended() && !narrowed.borrowedPast {
			strongest = narrowed
		}
	}
	return strongest, false
}
