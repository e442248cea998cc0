package causes

import (
	"math"
	"math/bits"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query/stats"
)

// outcome is the number that each row has, whose high values a search tries to explain.
type outcome interface {
	// at returns one row's number.
	at(row uint) float64
	// sample sums up the rows that are in both sets.
	sample(a, b *bitset.BitSet) stats.Sample
	// evidence returns the log-likelihood ratio for in and out having a mean each, against their
	// having the same. It is called only if in has the higher mean.
	evidence(in, out stats.Sample) float64
	// pValue returns the chance that in would be so far above out if they did not differ.
	pValue(in, out stats.Sample) float64
	// matters reports whether in is far enough above out to be worth naming.
	matters(in, out stats.Sample) bool
}

// membership is the outcome that is 1 for a row of the selection, and 0 for one of the baseline.
type membership struct {
	selected *bitset.BitSet
	// xLogX has x·log(x) for every count up to the number of rows.
	xLogX []float64
}

func newMembership(t *Table) membership {
	m := membership{t.Selected, make([]float64, t.size()+1)}
	for x := 1; x < len(m.xLogX); x++ {
		m.xLogX[x] = float64(x) * math.Log(float64(x))
	}
	return m
}

func (m membership) at(row uint) float64 {
	if m.selected.Test(row) {
		return 1
	}
	return 0
}

func (m membership) sample(a, b *bitset.BitSet) stats.Sample {
	var rows, ones int
	others, selected := b.Words(), m.selected.Words()
	for i, word := range a.Words() {
		word &= others[i]
		rows += bits.OnesCount64(word)
		ones += bits.OnesCount64(word & selected[i])
	}
	return stats.Sample{N: float64(rows), Sum: float64(ones), Squares: float64(ones)}
}

func (m membership) evidence(in, out stats.Sample) float64 {
	return m.logLikelihood(in) + m.logLikelihood(out) - m.logLikelihood(in.Plus(out))
}

func (m membership) logLikelihood(s stats.Sample) float64 {
	return m.xLogX[int(s.Sum)] + m.xLogX[int(s.N-s.Sum)] - m.xLogX[int(s.N)]
}

func (m membership) pValue(in, out stats.Sample) float64 { return stats.Fisher(in, out) }

// minOddsRatio is how many times a cause must multiply the odds of being selected.
const minOddsRatio = 2

func (m membership) matters(in, out stats.Sample) bool {
	return in.Sum*(out.N-out.Sum) >= minOddsRatio*out.Sum*(in.N-in.Sum)
}

// residuals is the outcome that says how far a row's value is above that of like rows in the baseline.
type residuals struct {
	values   []float64
	variance float64
}

func (r residuals) at(row uint) float64 { return r.values[row] }

func (r residuals) sample(a, b *bitset.BitSet) stats.Sample {
	// Plain variables stay in registers, which a Sample's fields do not when its method is called.
	var rows int
	var sum, squares float64
	others := b.Words()
	for i, word := range a.Words() {
		word &= others[i]
		rows += bits.OnesCount64(word)
		for ; word != 0; word &= word - 1 {
			value := r.values[64*i+bits.TrailingZeros64(word)]
			sum += value
			squares += value * value
		}
	}
	return stats.Sample{N: float64(rows), Sum: sum, Squares: squares}
}

// evidence fits no mean below zero. Otherwise "all but the segment that fell" would explain a rise.
func (r residuals) evidence(in, out stats.Sample) float64 {
	explained := func(s stats.Sample) float64 { return s.Sum * max(s.Mean(), 0) }
	return max(0, explained(in)+explained(out)-explained(in.Plus(out))) / (2 * r.variance)
}

func (r residuals) pValue(in, out stats.Sample) float64 { return stats.TTest(in, out) }

// A change lies in a segment only if it is at least this many times the change outside it.
const minChangeRatio = 2.5

func (r residuals) matters(in, out stats.Sample) bool {
	return in.Mean() > 0 && in.Mean() >= minChangeRatio*out.Mean()
}
