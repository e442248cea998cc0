package causes

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	// minCoverage is the least part of a problem that an explanation must account for.
	minCoverage = 0.2
	// closeFit is the loss of log-likelihood within which another feature fits about as well.
	closeFit = 1.5
	// maxAlternatives is the most alternatives that a cause lists.
	maxAlternatives = 3
)

// Find explains what the selected rows have that the baseline's lack.
func Find(t *Table) Finding {
	if t.Selected.None() || t.Selected.All() {
		return Finding{}
	}
	s := newSearch(t, newMembership(t), comparableRows(t), !t.DifferentWindows)
	if t.DifferentWindows && !t.SameConditions {
		// Whatever changed between the windows tells the sides apart, whether or not it matters.
		for _, c := range s.candidates {
			s.cleared[c] = c.Release || c.successive
		}
	}
	terms := s.explain()
	if len(terms) == 0 && t.Strict {
		terms = s.exactMatch()
	}
	return s.finding(terms)
}

// comparableRows returns the selection, and the baseline's rows that share its values of the given
// fields. One workflow's failures are thus compared with that workflow's other traces, and what
// merely marks out the workflow is no cause. A field on which no baseline row agrees is passed over.
func comparableRows(t *Table) *bitset.BitSet {
	scope := t.NoRows().SetAll()
	narrow := func(rows *bitset.BitSet) {
		if narrowed := scope.Intersection(rows); narrowed.IsStrictSuperSet(t.Selected) {
			scope = narrowed
		}
	}
	for _, f := range t.Fields {
		if !f.Given {
			continue
		}
		anyValue := t.NoRows()
		for _, feature := range f.Features {
			narrow(feature.Rows)
			if feature.Operator == Equal && feature.Rows.IntersectionCardinality(t.Selected) > 0 {
				anyValue.InPlaceUnion(feature.Rows)
			}
		}
		narrow(anyValue)
	}
	return scope
}

// explain returns the terms of the best explanation that passes every test.
func (s *search) explain() []term {
	for {
		terms := s.significant(s.best())
		coincidence := -1
		for i, t := range terms {
			if !t.isPeriod() && s.isCoincidence(terms, i) {
				coincidence = i
			}
		}
		if coincidence >= 0 {
			s.cleared[terms[coincidence].field] = true
			continue
		}
		if s.outcome.sample(s.rowsOf(terms), s.scope).Sum < minCoverage*s.total.Sum {
			return nil
		}
		return terms
	}
}

// significant drops terms, the weakest first, until each one that is left makes a difference
// among the rows that meet the others, and one that is beyond chance.
func (s *search) significant(terms []term) []term {
	for {
		weakest, highestP := -1, s.level()
		for i, t := range terms {
			others := s.rowsOf(without(terms, i))
			in := s.outcome.sample(others, t.rows)
			out := s.outcome.sample(others, others).Minus(in)
			p := 1.0
			if s.outcome.matters(in, out) {
				p = s.outcome.pValue(in.Shrink(s.table.designEffect()), out.Shrink(s.table.designEffect()))
			}
			if p > highestP {
				weakest, highestP = i, p
			}
		}
		if weakest < 0 {
			return terms
		}
		terms = without(terms, weakest)
	}
}

// isCoincidence reports whether a feature only happens to be common at the time of the problem,
// or cannot be told from another change that was made at about that time.
func (s *search) isCoincidence(terms []term, i int) bool {
	suspect, others := terms[i], without(terms, i)
	if suspect.field.successive && slices.ContainsFunc(s.rivals(terms, i), func(rival term) bool {
		return rival.field.successive && s.beginApart(suspect, rival, others)
	}) {
		return true
	}
	if !s.timed {
		return false
	}
	margins := [3]float64{0, onsetMargin, periodMargin}
	if s.table.Strict {
		if s.predatesRows(suspect) {
			return true
		}
		margins[1] = strictOnsetMargin
	}
	if at := slices.IndexFunc(others, term.isPeriod); at >= 0 {
		// A release does not explain a problem that began after it, or ended while it went on.
		if suspect.field.Release {
			return true
		}
		others, margins[2] = without(others, at), onsetMargin
	}
	if operator := suspect.feature.Operator; operator == AtLeast || operator == AtMost {
		// A threshold is fitted as freely as a period is, and on a counter or a timestamp it is one.
		margins = [3]float64{0, -onsetMargin, -onsetMargin}
	}
	fitsBetter := func(within []term) bool {
		p := s.bestPeriod(s.rowsOf(within), margins)
		return p.evidence > 0 && p.gain() > s.evidenceOf(terms)
	}
	// A release that only part of the traffic has, such as one tenant's prompt, is tested within its own rows.
	return fitsBetter(others) || suspect.field.Release && !suspect.field.successive && fitsBetter(terms)
}

// beginApart reports whether two features first appear more than a few rows apart, among the rows
// that meet the other terms. Closer than that, they are taken to be one change.
func (s *search) beginApart(a, b term, others []term) bool {
	const fewRows = 2
	rows := s.rowsOf(others)
	first, second := firstRow(rows.Intersection(a.rows)), firstRow(rows.Intersection(b.rows))
	return rows.OnesBetween(min(first, second), max(first, second)) > fewRows
}

// rivals returns the features of other fields that could replace a term with little loss.
func (s *search) rivals(terms []term, i int) (rivals []term) {
	others := without(terms, i)
	rows, least := s.rowsOf(others), s.evidenceOf(terms)-terms[i].penalty-closeFit
	hash := hashRows(rows, rows)
	for _, c := range s.candidates {
		if slices.ContainsFunc(terms, func(t term) bool { return t.field == c }) {
			continue
		}
		if e := s.bestFeature(c, rows, hash); e.gain() >= least {
			rivals = append(rivals, e.term)
		}
	}
	return rivals
}

// finding describes an explanation.
func (s *search) finding(terms []term) Finding {
	if len(terms) == 0 {
		return Finding{}
	}
	found := Finding{Rows: s.rowsOf(terms)}
	evidenceWithout := map[*Feature]float64{}
	var begins, ends bool
	for i, t := range terms {
		if t.isPeriod() {
			begins, ends = begins || t.period.begins, ends || t.period.ends
			found.Cleared = s.clearedReleases(terms, i)
			continue
		}
		if s.table.Strict && s.isAmbiguous(terms, i) {
			continue
		}
		if t.field.successive && s.timed {
			others := s.rowsOf(without(terms, i))
			begins = begins || !t.rows.Test(firstRow(others))
			last, _ := others.PreviousSet(s.table.size() - 1)
			ends = ends || !t.rows.Test(last)
		}
		found.Causes = append(found.Causes, Cause{t.field.Field, t.feature, s.alternatives(terms, i)})
		evidenceWithout[t.feature] = s.evidenceOf(without(terms, i))
	}
	slices.SortStableFunc(found.Causes, func(a, b Cause) int { return cmp.Compare(evidenceWithout[a.Feature], evidenceWithout[b.Feature]) })
	first, last := s.firstAndLastHigh(found.Rows)
	if begins {
		found.Began = &first
	}
	if ends {
		found.Ended = &last
	}
	return found
}

// alternatives returns a term's rivals, less those that only give its value another name.
func (s *search) alternatives(terms []term, i int) (alternatives []Cause) {
	named := []*Feature{terms[i].feature}
	for _, rival := range s.rivals(terms, i) {
		isAlias := slices.ContainsFunc(named, func(f *Feature) bool { return sameName(f, rival.feature) })
		if !isAlias && len(alternatives) < maxAlternatives {
			named = append(named, rival.feature)
			alternatives = append(alternatives, Cause{Field: rival.field.Field, Feature: rival.feature})
		}
	}
	return alternatives
}

// firstAndLastHigh returns the starts of the first and the last of some rows whose outcome is above the scope's mean.
func (s *search) firstAndLastHigh(rows *bitset.BitSet) (first, last wire.Time) {
	mean, seen := s.total.Mean(), false
	for row := range rows.EachSet() {
		if s.outcome.at(row) > mean {
			last = s.table.Starts[row]
			if !seen {
				first, seen = last, true
			}
		}
	}
	return first, last
}
