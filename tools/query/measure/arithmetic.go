package measure

import "math"

// Total is a compensated sum: it keeps the rounding error of each addition, so that the result
// does not drift with the number of terms or their order. Its zero value is an empty sum.
type Total struct{ sum, lost float64 }

// Plus returns the total with one more term. It uses Knuth's TwoSum algorithm.
func (t Total) Plus(term float64) Total {
	sum := t.sum + term
	kept := sum - t.sum
	return Total{sum, t.lost + ((t.sum - (sum - kept)) + (term - kept))}
}

// Merge returns the sum of two totals.
func (t Total) Merge(other Total) Total { return t.Plus(other.sum).Plus(other.lost) }

// Value returns the sum. A sum of costs equals the sum of their billionths of a dollar.
func (t Total) Value() float64 { return ShortestDecimal(t.sum + t.lost) }

// ShortestDecimal removes the error of binary arithmetic on decimal numbers, so that 0.1 + 0.2
// is 0.3. It returns the nearest number with at most nine decimals if that differs only in the
// last bits, and otherwise x.
func ShortestDecimal(x float64) float64 {
	const tolerance = 0x1p-51
	for _, scale := range [...]float64{1, 1e3, 1e6, 1e9} {
		if rounded := math.RoundToEven(x*scale) / scale; math.Abs(rounded-x) <= math.Abs(x)*tolerance {
			return rounded
		}
	}
	return x
}

// Rank locates a quantile among count values in ascending order, of which there is at least
// one. It lies between the values at the indexes below and above, a fraction of the way.
func Rank(quantile float64, count int) (below, above int, fraction float64) {
	// Whole millionths keep the position exact for any percentile with up to four decimals.
	const scale = 1e6
	position := ShortestDecimal(quantile*scale) * float64(count-1)
	below = int(position / scale)
	return below, min(below+1, count-1), (position - float64(below)*scale) / scale
}

// Interpolate returns the number that lies a fraction of the way from low to high.
func Interpolate(low, high, fraction float64) float64 {
	return ShortestDecimal(low + (high-low)*fraction)
}
