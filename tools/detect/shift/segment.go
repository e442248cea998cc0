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

// resegment returns the change in the narrowest segment that holds all of it, or nil if there is
// none. rows are the rows in which it was found.
func (d *detector) resegment(c *change, rows []int) *change {
	narrowed := d.narrow(c)
	if len(c.segment) == 0 {
		return narrowed
	}
	from, to := c.bounds()
	before, during := splitAt(filter(rows, func(row int) bool { return !d.meets(c.segment, row) }), from, to)
	// Of many segments that changed alike, one is the worst by chance. It has no problem of its own.
	alike := evidence(c.count(before, c.cut), c.count(during, c.cut)) >= clearEvidence/2 &&
		c.rise(before, during) > c.rise(c.before(), c.during())/3 &&
		evidence(c.count(during, c.cut), c.count(c.during(), c.cut)) < narrowEvidence
	if _, e := c.bestCut(before, during); e < clearEvidence && !alike {
		return narrowed
	}
	// The other rows changed too, so the segment may be only a part of the problem.
	whole := locate(c.figure, nil, rows, from, to)
	if whole != nil {
		whole = d.narrow(whole)
	}
	if alike || whole != nil && whole.beganWith(c) && (whole.evidence >= c.evidence || c.clearlyWorse(before, during)) && d.holds(whole) {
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

// narrow adds conditions to a change's segment for as long as they leave out none of its problem.
func (d *detector) narrow(c *change) *change {
	for range maxConditions + 1 {
		condition := d.confinement(c)
		if condition == nil {
			condition = d.oneOfTwoSegments(c)
		}
		if condition == nil {
			break
		}
		narrower := d.restrict(c, *condition)
		if narrower == nil || len(narrower.segment) > maxConditions {
			break
		}
		c = narrower
	}
	return c
}

// restrict fits a change again with one more condition. It returns nil if the rows that meet the
// condition have a past, and are not clearly worse than it.
func (d *detector) restrict(c *change, condition Condition) *change {
	from, to := c.bounds()
	all := d.within([]Condition{condition}, c.rows)
	implied := func(other Condition) bool { return len(d.outside(other, all)) == 0 }
	segment := append(slices.DeleteFunc(slices.Clone(c.segment), implied), condition)
	members := d.within(segment, c.members)
	narrower := locate(c.figure, segment, members, from, to)
	if narrower != nil && narrower.evidence >= c.evidence/2 && c.worse(c.matters, narrower.before(), narrower.during()) {
		narrower.borrowedPast = c.borrowedPast
		return narrower
	}
	// Values that have just come into use have no past to differ from, so they keep the wider one.
	past, _ := splitAt(all, c.earliest, from)
	_, later := splitAt(members, from, len(c.values))
	if len(past) >= minBefore || len(past)*4*(len(c.members)-c.from) > len(later)*c.from {
		return nil
	}
	narrower = locate(c.figure, segment, slices.Concat(c.before(), later), from, to)
	if narrower != nil {
		narrower.borrowedPast = true
	}
	return narrower
}

// confinement returns the condition that best holds a change and leaves out only unchanged rows, or nil.
func (d *detector) confinement(c *change) *Condition {
	return d.bestCondition(c, 0.25, func(condition Condition) bool {
		// The other rows are judged by their own cut, since they may be of another size.
		return !c.clearlyWorse(d.outside(condition, c.before()), d.outside(condition, c.during()))
	})
}

// oneOfTwoSegments returns a condition if a change of the whole is two problems, one in that
// condition's segment and one in a segment of another factor. Otherwise it returns nil.
func (d *detector) oneOfTwoSegments(c *change) *Condition {
	if len(c.segment) > 0 {
		return nil
	}
	from, to := c.bounds()
	return d.bestCondition(c, 0.7, func(condition Condition) bool {
		rest := locate(c.figure, nil, d.outside(condition, c.members), from, to)
		if rest == nil {
			return false
		}
		other := d.confinement(rest)
		return other != nil && other.Factor != condition.Factor
	})
}

// bestCondition returns the accepted condition that best tells the rows that show a change from
// the others, or nil. The rise outside it is at most maxOutside of the rise inside it.
func (d *detector) bestCondition(c *change, maxOutside float64, accept func(Condition) bool) *Condition {
	var best *Condition
	bestEvidence := 0.0
	for _, by := range d.factors {
		if slices.ContainsFunc(c.segment, func(in Condition) bool { return in.Factor == by.index }) {
			continue
		}
		codes, e := affectedCodes(c, by, maxOutside)
		condition := Condition{by.index, codes}
		if e > bestEvidence+1 && accept(condition) {
			best, bestEvidence = &condition, e
		}
	}
	return best
}

// affectedCodes returns the values of a factor in which a change shows most, and the evidence that
// it shows more in them than in the others. That is 0 if the others have over maxOutside of their rise.
func affectedCodes(c *change, by *factor, maxOutside float64) (codes []uint32, best float64) {
	if !by.scanned() {
		return nil, 0
	}
	before, during := c.countBy(by, c.before(), c.cut), c.countBy(by, c.during(), c.cut)
	var allBefore, all tally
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
		if e > max(best, narrowEvidence) && riseOutside < rise*maxOutside {
			codes, best = order[:i+1], e
		}
	}
	return slices.Sorted(slices.Values(codes)), best
}
