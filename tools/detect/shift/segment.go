package shift

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxConditions is the most conditions that a segment has.
	maxConditions = 2
	// narrowEvidence is enough to say that a change is confined to some values of a factor, before
	// the allowance for the number of values.
	narrowEvidence = 9
)

// resegment returns the change in the narrowest segment that holds all of it. rows are the rows
// in which it was found.
func (d *detector) resegment(c *change, rows []int) *change {
	narrowed := d.narrow(c)
	if len(c.segment) == 0 {
		return narrowed
	}
	from, to := c.bounds()
	before, during := splitAt(filter(rows, func(row int) bool { return !d.meets(c.segment, row) }), from, to)
	if _, e := c.bestCut(before, during); e < clearEvidence {
		return narrowed
	}
	// The other rows changed too, so the segment may be only a part of the problem.
	whole := locate(c.figure, nil, rows, from, to)
	if whole == nil {
		return narrowed
	}
	whole = d.narrow(whole)
	sameOnset := whole.earliest <= c.latest && c.earliest <= whole.latest
	if sameOnset && (whole.evidence >= c.evidence || c.clearlyWorse(before, during)) && d.holds(whole) {
		return whole
	}
	return narrowed
}

// splitAt returns the ascending rows that are before from, and those from there up to to.
func splitAt(rows []int, from, to int) (before, during []int) {
	i, _ := slices.BinarySearch(rows, from)
	j, _ := slices.BinarySearch(rows, to)
	return rows[:i], rows[i:j]
}

// narrow adds conditions to a change's segment for as long as they leave out only unchanged rows.
func (d *detector) narrow(c *change) *change {
	for len(c.segment) < maxConditions {
		var best *Condition
		bestEvidence := 0.0
		for _, by := range d.factors {
			if slices.ContainsFunc(c.segment, func(in Condition) bool { return in.Factor == by.index }) {
				continue
			}
			codes, e := affectedCodes(c, by)
			condition := Condition{by.index, codes}
			if e > bestEvidence+1 && d.unchangedOutside(c, condition) {
				best, bestEvidence = &condition, e
			}
		}
		if best == nil {
			break
		}
		from, to := c.bounds()
		segment := append(slices.Clone(c.segment), *best)
		members := d.within(segment, c.members)
		narrower := locate(c.figure, segment, members, from, to)
		if narrower == nil || narrower.evidence < c.evidence/2 || !c.worse(c.matters, narrower.before(), narrower.during()) {
			// The segment has no past of its own to differ from, so it keeps the wider one.
			_, later := splitAt(members, from, len(c.values))
			narrower = locate(c.figure, segment, slices.Concat(c.before(), later), from, to)
		}
		if narrower == nil {
			break
		}
		c = narrower
	}
	return c
}

// affectedCodes returns the values of a factor in which a change shows most, and the evidence that
// it shows more in them than in the others. That is 0 unless the others have next to none of it.
func affectedCodes(c *change, by *factor) (codes []uint32, best float64) {
	if !by.scanned() {
		return nil, 0
	}
	before, during := make([]tally, len(by.Values)), make([]tally, len(by.Values))
	var allBefore, all tally
	for _, row := range c.before() {
		before[by.Codes[row]].add(c.shows(row))
	}
	for _, row := range c.during() {
		during[by.Codes[row]].add(c.shows(row))
	}
	var order []uint32
	for code := range during {
		allBefore, all = allBefore.plus(before[code]), all.plus(during[code])
		if during[code].high > 0 && by.names(code) {
			order = append(order, uint32(code))
		}
	}
	slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(during[b].share(), during[a].share()) })
	var inside, insideBefore tally
	for i, code := range order {
		inside, insideBefore = inside.plus(during[code]), insideBefore.plus(before[code])
		outside := all.minus(inside)
		rise := inside.share() - allBefore.share()
		riseOutside := outside.share() - allBefore.minus(insideBefore).share()
		// Each further value is one more choice among all of them.
		e := evidence(outside, inside) - float64(min(i+1, len(by.Values)-i-1))*math.Log(float64(len(by.Values)))
		if e > max(best, narrowEvidence) && riseOutside < rise/4 {
			codes, best = order[:i+1], e
		}
	}
	return slices.Sorted(slices.Values(codes)), best
}

// unchangedOutside reports whether the rows that a condition leaves out are as they were. It
// judges them by their own cut, since they may be of another size than the rest.
func (d *detector) unchangedOutside(c *change, condition Condition) bool {
	segment := []Condition{condition}
	outside := func(row int) bool { return !d.meets(segment, row) }
	return !c.clearlyWorse(filter(c.before(), outside), filter(c.during(), outside))
}
