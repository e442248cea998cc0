package shift

import (
	"math"
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// longestWeekend is the longest time that a weekend can seem to last.
	longestWeekend = 3 * day
	// phases is the number of parts into which a day or a week is divided.
	phases = 12
)

// holds reports whether a change is large enough, and has no innocent explanation.
func (d *detector) holds(c *change) bool {
	return c.worse(c.matters, c.before(), c.during()) && !d.isRhythm(c) && !d.isMix(c) && !d.isReturnToNormal(c)
}

// explains reports whether the strata account for a change: within them it is too small to matter,
// or it is smaller and no longer beyond chance.
func (d *detector) explains(m comparison, c *change) bool {
	if !m.usable() {
		return false
	}
	left := evidence(m.control, m.matched) / d.required(c.figure, len(c.segment))
	return !c.matters(m.controlMean, m.matchedMean) || m.remainder < 2.0/3 && left < 1 || m.remainder < 0.85 && left < 0.5
}

// isMix reports whether a change is only a different mix of callers or of inputs. It stratifies by
// each factor, and then by the one that explains most together with each other that explains some.
func (d *detector) isMix(c *change) bool {
	past := newStandardizer(c, c.before())
	var partial []*factor
	least := math.Inf(1)
	for _, by := range d.factors {
		if by.Role == Team {
			continue
		}
		m := past.compare(len(by.Values), func(row int) int { return int(by.Codes[row]) })
		if !m.usable() {
			// Without like requests in the past, only failures can be judged. But values that replace
			// all others, as the names of hosts do, are settings and not callers.
			if !c.failure && (by.Role == InputSize || !by.replaced(by.Codes[:c.earliest], by.Codes[c.earliest:c.members[c.to-1]+1])) {
				return true
			}
			continue
		}
		if d.explains(m, c) {
			return true
		}
		if m.remainder < 0.9 {
			partial = append(partial, by)
			if m.remainder < least {
				least = m.remainder
				partial[0], partial[len(partial)-1] = by, partial[0]
			}
		}
	}
	return len(partial) > 1 && slices.ContainsFunc(partial[1:], func(second *factor) bool {
		first, n := partial[0], len(second.Values)
		stratumOf := func(row int) int { return int(first.Codes[row])*n + int(second.Codes[row]) }
		return d.explains(past.compare(len(first.Values)*n, stratumOf), c)
	})
}

// grownCodes returns those of a factor's values that are clearly more common during a change than
// before it. It counts all rows of the segment, since the search may have left out those of one value.
func (d *detector) grownCodes(c *change, by *factor) (codes []uint32) {
	segment := slices.DeleteFunc(slices.Clone(c.segment), func(in Condition) bool { return in.Factor == by.index })
	from, to := c.bounds()
	before, during := splitAt(d.within(segment, c.rows), from, to)
	ofBefore, ofDuring := c.countBy(by, before, c.cut), c.countBy(by, during, c.cut)
	for code := range by.Values {
		if evidence(tally{float64(len(before)), ofBefore[code].rows}, tally{float64(len(during)), ofDuring[code].rows}) >= narrowEvidence {
			codes = append(codes, uint32(code))
		}
	}
	return codes
}

// isRhythm reports whether a change is, or may yet turn out to be, a daily or weekly rhythm.
func (d *detector) isRhythm(c *change) bool {
	onset := d.Start[c.onset()]
	length := d.Start[c.members[c.to-1]].Sub(onset) + 1
	// surely is the length from the latest likely onset.
	surely := d.Start[c.members[c.to-1]].Sub(d.Start[c.latest])
	history := onset.Sub(d.Start[c.members[0]])
	otherTimes := newStandardizer(c, slices.Concat(c.before(), c.after()))
	for _, cycle := range []time.Duration{day, week} {
		// The strata divide the part of the cycle that the change covers. One more has the rest.
		covered := min(length, cycle)
		n := min(phases, int(covered/(cycle/phases))+1)
		width := covered/time.Duration(n) + 1
		m := otherTimes.compare(n+1, func(row int) int {
			phase := (d.Start[row].Sub(onset)%cycle + cycle) % cycle
			return int(min(phase/width, time.Duration(n)))
		})
		if d.explains(m, c) {
			return true
		}
		fitsCycle := surely < day
		if cycle == week {
			fitsCycle = surely < longestWeekend || history < longestWeekend && surely < week-day
		}
		seenBefore := m.usable() && m.matched.rows >= float64(c.to-c.from)/2
		if fitsCycle && !seenBefore && c.beyondRhythm != nil && !c.worse(c.beyondRhythm, c.before(), c.during()) &&
			!d.beganWithRelease(c) {
			return true
		}
	}
	return false
}

// beganWithRelease reports whether a change began at a release, or at another choice of the team
// that replaced the one before it. The onset must be certain to within a few hours.
func (d *detector) beganWithRelease(c *change) bool {
	return d.Start[c.latest].Sub(d.Start[c.earliest]) < day/4 && slices.ContainsFunc(d.factors, func(by *factor) bool {
		return by.Role == Team && by.sequential && by.Codes[c.earliest] != by.Codes[c.latest]
	})
}

// isReturnToNormal reports whether a change only ends an improvement that lasted under a week.
func (d *detector) isReturnToNormal(c *change) bool {
	before := c.before()
	all := c.count(before, c.cut)
	var early tally
	split, best := 0, float64(endEvidence)
	for i, row := range before[:len(before)-1] {
		early.add(c.shows(row))
		if i >= len(before)/8 && c.shows(row) && !c.shows(before[i+1]) {
			if e := evidence(all.minus(early), early); e > best {
				split, best = i+1, e
			}
		}
	}
	return split > 0 && d.Start[c.onset()].Sub(d.Start[before[split]]) < week &&
		!c.clearlyWorse(before[:split], c.during())
}
