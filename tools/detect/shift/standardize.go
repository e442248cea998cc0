package shift

// minMatched is the fewest rows on each side from which a stratified comparison is judged.
const minMatched = 8

// comparison sets a change's rows against control rows of the same strata, weighted to the same
// mix (direct standardization). Rows of a stratum without controls are left out.
type comparison struct {
	// control has the effective number of control rows (Kish).
	control, matched         tally
	controlMean, matchedMean float64
	// remainder is the part of the change that is left within the strata.
	remainder float64
}

// standardizer compares the rows during one change with controls.
type standardizer struct {
	*change
	controls []int
	// ceiling caps the amounts, and crude is the change's rise without strata.
	ceiling, crude float64
}

func newStandardizer(c *change, controls []int) standardizer {
	return standardizer{c, controls, c.ceiling(c.during()), c.rise(c.before(), c.during())}
}

// compare makes the comparison within each of n strata.
func (c standardizer) compare(n int, stratumOf func(row int) int) comparison {
	type side struct {
		tally
		sum float64
	}
	strata := make([][2]side, n)
	for i, rows := range [][]int{c.controls, c.during()} {
		for _, row := range rows {
			s := &strata[stratumOf(row)][i]
			s.add(c.shows(row))
			s.sum += min(c.values[row], c.ceiling)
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
		m.remainder = (m.matched.share() - m.control.share()) / c.crude
	}
	return m
}

// usable reports whether the comparison has enough rows to be judged.
func (m comparison) usable() bool {
	return m.matched.rows >= minMatched && m.control.rows >= minMatched
}
