package shift

import (
	"math"
	"slices"
)

const (
	// falseAlarms bounds the expected number of changes that pass the test by chance, among all
	// workflows, while their tables fill. The bound is loose, and most of those are too small to matter.
	falseAlarms = 0.05
	// maxSearches is the most times that one series is scanned, and maxCandidates the most
	// candidates of one scan that are examined.
	maxSearches   = 7
	maxCandidates = 8
)

// detector holds what the searches of one table share.
type detector struct {
	*Table
	factors []*factor
	// watched is the number of pairs of a series and a segment, in all workflows.
	watched float64
}

// Detect returns the table's changes for the worse, in order of onset. workflows is the number of
// tables that are watched together, which share one allowance for false alarms.
func Detect(t *Table, workflows int) []Shift {
	d := &detector{Table: t, factors: factorsOf(t)}
	segments := 1
	for _, by := range d.factors {
		if by.scanned() {
			segments += len(by.Values)
		}
	}
	d.watched = float64(max(1, workflows)) * float64(len(t.Series)) * float64(segments)
	var changes []*change
	for series := range t.Series {
		changes = append(changes, d.changesOf(series)...)
	}
	return d.shifts(changes)
}

// tests returns the number of tests for which a figure's p-values are corrected (Bonferroni). Each
// row counts as one, since it is both a possible onset and an occasion to look again.
func (d *detector) tests(f *figure) float64 {
	return d.watched * float64(len(f.rows)) * float64(min(len(f.cuts), scanLevels)) / 2
}

// required returns the evidence that a change of a figure needs.
func (d *detector) required(f *figure) float64 {
	return math.Log(d.tests(f) / falseAlarms)
}

// changesOf returns the changes of one series. It compares within each model or other choice of
// the team first. If that shows nothing it compares across them, since their mix is a choice too.
func (d *detector) changesOf(series int) []*change {
	f := newFigure(d.Table, series, d.factors)
	if f == nil {
		return nil
	}
	changes := d.search(f)
	isTeam := func(by *factor) bool { return by.Role == Team }
	if len(changes) > 0 || !slices.ContainsFunc(f.adjustedBy, isTeam) {
		return changes
	}
	return d.search(newFigure(d.Table, series, slices.DeleteFunc(slices.Clone(d.factors), isTeam)))
}

// search finds a figure's changes by binary segmentation: after each one, it searches the rows
// outside it for another problem, and the rows inside it for a further step.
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
		c := d.strongest(f, p.rows)
		if c == nil {
			continue
		}
		from, to := c.bounds()
		outside := filter(p.rows, func(row int) bool { return row < from || row >= to || !d.meets(c.segment, row) })
		c.segment = slices.Concat(p.segment, c.segment)
		parts = append(parts, part{outside, p.segment}, part{c.during(), c.segment})
		changes = append(changes, c)
	}
	return d.joinDrifts(changes)
}

// strongest returns the change with the most evidence among some rows, or nil if none holds.
func (d *detector) strongest(f *figure, rows []int) *change {
	if len(rows) < minBefore+minShown {
		return nil
	}
	// The scan's coarse blocks and cuts understate the evidence.
	candidates := d.scan(f, rows, d.required(f)/2)
	for _, found := range candidates[:min(len(candidates), maxCandidates)] {
		c := locate(f, found.segment, d.within(found.segment, rows), found.from, found.to)
		if c == nil || c.evidence < d.required(f) {
			continue
		}
		// A change that is too small in the whole may matter in the segment that it is confined to.
		if narrowed := d.resegment(c, rows); d.holds(narrowed) {
			return narrowed
		}
	}
	return nil
}

// joinDrifts leaves out each change that only continues an earlier one of the same figure: it
// begins within that one, and not with a step of its own.
func (d *detector) joinDrifts(changes []*change) []*change {
	slices.SortStableFunc(changes, func(a, b *change) int { return a.members[a.from] - b.members[b.from] })
	var kept []*change
	for _, c := range changes {
		onset := c.members[c.from]
		continues := slices.ContainsFunc(kept, func(earlier *change) bool {
			_, end := earlier.bounds()
			return onset <= end && d.meets(earlier.segment, onset)
		})
		near := max(minBefore, min(c.from, c.to-c.from)/5)
		if !continues || c.worse(c.matters, c.members[max(0, c.from-near):c.from], c.members[c.from:min(c.to, c.from+near)]) &&
			c.latest-c.earliest < (c.members[c.to-1]-onset)/2 {
			kept = append(kept, c)
		}
	}
	return kept
}
