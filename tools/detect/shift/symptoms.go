package shift

import (
	"cmp"
	"math"
	"slices"

	"github.com/callboard/callboard/tools/query/stats"
)

// symptom is a change, and the rows that show it.
type symptom struct {
	*change
	shown []int
}

// shifts groups the changes that are symptoms of one problem.
func (d *detector) shifts(changes []*change) []Shift {
	slices.SortStableFunc(changes, func(a, b *change) int {
		return cmp.Or(kindIndex(a.name)-kindIndex(b.name), cmp.Compare(d.growth(b), d.growth(a)))
	})
	var groups [][]symptom
	for _, c := range changes {
		s := symptom{c, filter(c.during(), c.shows)}
		i := slices.IndexFunc(groups, func(group []symptom) bool { return d.accountsFor(group[0], s) })
		switch {
		case i < 0:
			groups = append(groups, []symptom{s})
		case !slices.ContainsFunc(groups[i], func(other symptom) bool { return other.series == s.series }):
			groups[i] = append(groups[i], s)
		}
	}
	var shifts []Shift
	for _, group := range groups {
		// A cached share that falls because the prompt grew is the symptom, and not the cause.
		if group[0].name == CachedShare && slices.ContainsFunc(group, func(s symptom) bool { return s.name == Tokens }) {
			group = append(group[1:], group[0])
		}
		shifts = append(shifts, d.shift(group))
	}
	slices.SortStableFunc(shifts, func(a, b Shift) int { return cmp.Compare(a.Since, b.Since) })
	return shifts
}

// growth orders the changes of one kind. Of nested steps, the one at fault grows by the most times.
func (d *detector) growth(c *change) float64 {
	if !c.scales {
		return c.evidence
	}
	ceiling := c.ceiling(c.during())
	return c.mean(c.during(), ceiling) / c.mean(c.before(), ceiling)
}

// accountsFor reports whether s is a symptom of the problem that lead shows. That takes two of
// three things: they began together, lead's kind is known to move that of s, and they single out
// the same rows. So two changes that share only their onset stay apart.
func (d *detector) accountsFor(lead, s symptom) bool {
	together := lead.beganWith(s.change)
	expected := slices.Contains(lead.symptoms, s.name) ||
		d.Series[s.series].ModelCall && slices.Contains(lead.symptoms, Tokens)
	inLead := func(row int) bool {
		_, found := slices.BinarySearch(lead.shown, row)
		return found
	}
	from, to := s.bounds()
	_, period := splitAt(s.rows, from, to)
	var all, shown tally
	for _, row := range period {
		all.add(inLead(row))
	}
	for _, row := range s.shown {
		shown.add(inLead(row))
	}
	// Some rows are above the cut at any time, and those need no explanation.
	usual := s.count(s.before(), s.cut).share() * float64(s.to-s.from)
	mostly := shown.high >= 0.6*(shown.rows-usual)
	sameRows := mostly && evidence(all.minus(shown), shown) >= clearEvidence
	switch {
	case lead.series == s.series:
		return together && mostly
	case sameRows:
		return together || expected
	case expected && mostly && d.beganNear(lead.change, s.change):
		return true
	case together && expected:
		return 2*len(d.within(lead.segment, s.shown)) >= len(s.shown) || 2*len(d.within(s.segment, lead.shown)) >= len(lead.shown)
	}
	// A failure of every row leaves no rows to compare, and accounts for what else began with it.
	return together && mostly && (lead.name == ErrorRate || lead.name == DetectionRate)
}

// beganNear reports whether the time between two onsets is short, and a small part of the second
// change. A rhythm or a gradual rise can move the onset of a weak symptom that far.
func (d *detector) beganNear(a, b *change) bool {
	gap := d.Start[max(a.earliest, b.earliest)].Sub(d.Start[min(a.latest, b.latest)])
	return gap < min(day, d.Start[b.members[b.to-1]].Sub(d.Start[b.onset()])/5)
}

// shift describes a group of symptoms, in the segment and the period of the first.
func (d *detector) shift(group []symptom) Shift {
	lead := group[0]
	from, to := lead.bounds()
	shift := Shift{Segment: lead.segment, Since: d.Start[from], Rows: lead.shown}
	if lead.ended() {
		shift.Until = d.Start[to]
	}
	for _, s := range group {
		before, during := splitAt(d.within(lead.segment, s.rows), from, to)
		if s.change == lead.change || !s.worse(s.matters, before, during) {
			before, during = s.before(), s.during()
		}
		shift.Signals = append(shift.Signals, d.signal(s, before, during))
	}
	return shift
}

// signal gives a symptom's figures over some rows, in the series' own values.
func (d *detector) signal(s symptom, before, during []int) Signal {
	values := d.Series[s.series].Values
	mean := func(rows []int) float64 {
		var sample stats.Sample
		for _, row := range rows {
			sample.Add(values[row])
		}
		return sample.Mean()
	}
	// An adjusted cut is a different value for each model or tenant. If nearly all rows show the
	// change, the threshold admits them all. Otherwise it is the best cut of the plain values.
	shown := s.shown
	if len(s.adjustedBy) > 0 && len(shown)*3 < len(s.during())*2 {
		plain := newFigure(d.Table, s.series, nil)
		cut, _ := plain.bestCut(s.before(), s.during())
		shown = filter(s.during(), func(row int) bool { return plain.levels[row] > cut })
	}
	if len(shown) == 0 {
		shown = s.shown
	}
	threshold := math.Inf(1)
	for _, row := range shown {
		threshold = min(threshold, s.signed(values[row]))
	}
	return Signal{
		Series: s.series, Before: mean(before), After: mean(during), BeforeRows: len(before), AfterRows: len(during),
		Threshold: s.signed(threshold), Falls: s.falls, P: s.p,
	}
}
