package shift

import "math"

// tally counts rows, and those of them whose value is above a cut.
type tally struct{ rows, high float64 }

// add counts a row. It has no branch, since high and low rows come in no order.
func (t *tally) add(high bool) {
	var n int
	if high {
		n = 1
	}
	t.rows++
	t.high += float64(n)
}

func (t tally) plus(other tally) tally  { return tally{t.rows + other.rows, t.high + other.high} }
func (t tally) minus(other tally) tally { return tally{t.rows - other.rows, t.high - other.high} }

// share returns the part of the rows that are high, which is 0 without rows.
func (t tally) share() float64 {
	if t.rows <= 0 {
		return 0
	}
	return t.high / t.rows
}

// logLikelihood returns the binomial log-likelihood of the rows at their own share.
func (t tally) logLikelihood() float64 {
	if t.high <= 0 || t.high >= t.rows {
		return 0
	}
	share := t.high / t.rows
	return t.high*math.Log(share) + (t.rows-t.high)*math.Log(1-share)
}

// evidence returns the log-likelihood ratio, which is half the G statistic, that high rows are
// more common in after than in before.
func evidence(before, after tally) float64 {
	if after.high*before.rows <= before.high*after.rows {
		return 0
	}
	return before.logLikelihood() + after.logLikelihood() - before.plus(after).logLikelihood()
}

// chance returns the one-sided p-value of some evidence (Wilks).
func chance(evidence float64) float64 { return math.Erfc(math.Sqrt(evidence)) / 2 }

// evidenceFor returns about the evidence whose p-value is p, which is small.
func evidenceFor(p float64) float64 {
	e := -math.Log(p)
	return e - math.Log(4*math.Pi*e)/2
}

// chiSquare returns Pearson's statistic for the same question. It takes no logarithms, so the
// scan uses it to pick the splits whose evidence is worth computing.
func chiSquare(before, after tally) float64 {
	excess := after.high*before.rows - before.high*after.rows
	if excess <= 0 {
		return 0
	}
	all := before.plus(after)
	return excess * excess * all.rows / (before.rows * after.rows * all.high * (all.rows - all.high))
}
