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
	// minMatched is the fewest rows on each side from which a stratified comparison is judged.
	minMatched = 8
)

// holds reports whether a change is large enough, and has no innocent explanation.
func (d *detector) holds(c *change) bool {
	return c.worse(c.matters, c.before(), c.during()) && !d.isRhythm(c) && !d.isMix(c) && !d.isReturnToNormal(c)
}

// comparison sets a change's rows against control rows of the same strata, weighted to the same
// mix (direct standardization). Rows of a stratum without controls are left out.
type comparison struct {
	// control has the effective number of control rows (Kish).
	control, matched         tally
	controlMean, matchedMean float64
}

// standardize compares the rows during a change with controls, within each of n strata.
func standardize(c *change, controls []int, n int, stratumOf func(row int) int) comparison {
	type side struct {
		tally
		sum float64
	}
	strata := make([][2]side, n)
	ceiling := c.ceiling(c.during())
	for i, rows := range [][]int{controls, c.during()} {
		for _, row := range rows {
			s := &strata[stratumOf(row)][i]
			s.add(c.shows(row))
			s.sum += min(c.values[row], ceiling)
		}
	}
	var m comparison
	var expected, squaredWeights float64
	for _, s := range strata {
		control, during := s[0], s[1]
		if control.rows < max(2, during.rows/30) {
			continue
		}
		weight := during.rows / control.rows
		m.matched = m.matched.plus(during.tally)
		m.matchedMean += during.sum
		m.controlMean += weight * control.sum
		expected += weight * control.high
		squaredWeights += weight * during.rows
	}
	if rows := m.matched.rows; rows > 0 {
		effective := rows * rows / squaredWeights
		m.control = tally{effective, effective * expected / rows}
		m.controlMean, m.matchedMean = c.signed(m.controlMean/rows), c.signed(m.matchedMean/rows)
	}
	return m
}

// usable reports whether the comparison has enough rows to be judged.
func (m comparison) usable() bool {
	return m.matched.rows >= minMatched && m.control.rows >= minMatched
}

// remainder returns the part of a change that is left within the strata.
func (m comparison) remainder(c *change) float64 {
	return (m.matched.share() - m.control.share()) / c.rise(c.before(), c.during())
}

// explains reports whether the strata account for a change: within them it is too small to matter,
// or it is smaller and no longer beyond chance.
func (d *detector) explains(m comparison, c *change) bool {
	if !m.usable() {
		return false
	}
	remainder, left := m.remainder(c), evidence(m.control, m.matched)/d.required(c.figure, len(c.segment))
	return !c.matters(m.controlMean, m.matchedMean) || remainder < 2.0/3 && left < 1 || remainder < 0.85 && left < 0.5
}

// isMix reports whether a change is only a different mix of callers or of inputs. It stratifies by
// each factor, and then by the one that explains most together with each other that explains some.
func (d *detector) isMix(c *change) bool {
	var partial []*factor
	least := math.Inf(1)
	for _, by := range d.factors {
		if by.Role == Team {
			continue
		}
		m := standardize(c, c.before(), len(by.Values), func(row int) int { return int(by.Codes[row]) })
		if !m.usable() {
			// Without like requests in the past, only failures can be judged. But values that replace
			// all others, as the names of hosts do, are settings and not callers.
			if !c.failure && (by.Role == InputSize || !by.replacedBetween(c.earliest, c.members[c.to-1])) {
				return true
			}
			continue
		}
		if d.explains(m, c) {
			return true
		}
		if remainder := m.remainder(c); remainder < 0.9 {
			partial = append(partial, by)
			if remainder < least {
				least = remainder
				partial[0], partial[len(partial)-1] = by, partial[0]
			}
		}
	}
	return len(partial) > 1 && slices.ContainsFunc(partial[1:], func(second *factor) bool {
		first, n := partial[0], len(second.Values)
		stratumOf := func(row int) int { return int(first.Codes[row])*n + int(second.Codes[row]) }
		return d.explains(standardize(c, c.before(), len(first.Values)*n, stratumOf), c)
	})
}

// isRhythm reports whether a change is, or may yet turn out to be, a daily or weekly rhythm.
func (d *detector) isRhythm(c *change) bool {
	onset := d.Start[c.onset()]
	length := time.Duration(d.Start[c.members[c.to-1]]-onset) + 1
	history := time.Duration(onset - d.Start[c.members[0]])
	controls := slices.Concat(c.before(), c.after())
	for _, cycle := range []time.Duration{day, week} {
		// The strata divide the part of the cycle that the change covers. One more has the rest.
		covered := min(length, cycle)
		n := min(phases, int(covered/(cycle/phases))+1)
		width := covered/time.Duration(n) + 1
		m := standardize(c, controls, n+1, func(row int) int {
			phase := (time.Duration(d.Start[row]-onset)%cycle + cycle) % cycle
			return int(min(phase/width, time.Duration(n)))
		})
		if d.explains(m, c) {
			return true
		}
		fitsCycle := length < day
		if cycle == week {
			fitsCycle = length < longestWeekend || history < longestWeekend && length < week-day
		}
		seenBefore := m.usable() && m.matched.rows >= float64(c.to-c.from)/2
		if fitsCycle && !seenBefore && c.beyondRhythm != nil && !c.worse(c.beyondRhythm, c.before(), c.during()) {
			return true
		}
	}
	return false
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
	return split > 0 && time.Duration(d.Start[c.onset()]-d.Start[before[split]]) < week &&
		!c.clearlyWorse(before[:split], c.during())
}
