// Package stats has the significance tests and weighted summaries that explanations use. It
// imports gonum and nothing of the project.
package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/combin"
)

// Sample is the count, the sum and the sum of squares of some numbers.
type Sample struct{ N, Sum, Squares float64 }

// Add adds one number to the sample.
func (s *Sample) Add(x float64) {
	s.N++
	s.Sum += x
	s.Squares += x * x
}

// Plus returns the sample of the numbers of both.
func (s Sample) Plus(other Sample) Sample {
	return Sample{s.N + other.N, s.Sum + other.Sum, s.Squares + other.Squares}
}

// Minus returns what is left of the sample without a part of it.
func (s Sample) Minus(part Sample) Sample {
	return Sample{s.N - part.N, s.Sum - part.Sum, s.Squares - part.Squares}
}

// Shrink returns a sample with the same mean and variance, and 1/factor of the size.
func (s Sample) Shrink(factor float64) Sample {
	return Sample{s.N / factor, s.Sum / factor, s.Squares / factor}
}

// Mean returns the mean, which is 0 for an empty sample.
func (s Sample) Mean() float64 {
	if s.N <= 0 {
		return 0
	}
	return s.Sum / s.N
}

// Variance returns the mean squared distance from the mean, which is 0 for an empty sample.
func (s Sample) Variance() float64 {
	if s.N <= 0 {
		return 0
	}
	mean := s.Mean()
	return max(0, s.Squares/s.N-mean*mean)
}

// BetweenSquares returns the sum of squares that the difference of two samples' means accounts for.
func BetweenSquares(a, b Sample) float64 {
	if a.N <= 0 || b.N <= 0 {
		return 0
	}
	difference := a.Mean() - b.Mean()
	return difference * difference * a.N * b.N / (a.N + b.N)
}

// Fisher returns the one-sided p-value of Fisher's exact test that ones are more common in a
// than in b. Both are samples of zeros and ones, and their counts are rounded.
func Fisher(a, b Sample) float64 {
	size, ones := math.Round(a.N), math.Round(a.Sum)
	otherSize := math.Round(b.N)
	allOnes := ones + math.Round(b.Sum)
	if ones*(size+otherSize) <= allOnes*size {
		return 1
	}
	term := math.Exp(combin.LogGeneralizedBinomial(size, ones) + combin.LogGeneralizedBinomial(otherSize, allOnes-ones) -
		combin.LogGeneralizedBinomial(size+otherSize, allOnes))
	p := term
	// The terms of the hypergeometric tail only fall from here on.
	for k := ones; k < min(size, allOnes) && term > p*1e-12; k++ {
		term *= (size - k) * (allOnes - k) / ((k + 1) * (otherSize - allOnes + k + 1))
		p += term
	}
	return min(p, 1)
}

// TTest returns the one-sided p-value of a t-test that a's mean is greater than b's. It is
// Welch's test, made cautious for small and skewed samples: neither variance is taken to be
// below the pooled one, and the degrees of freedom are those of the smaller sample.
func TTest(a, b Sample) float64 {
	difference := a.Mean() - b.Mean()
	if a.N < 2 || b.N < 2 || difference <= 0 {
		return 1
	}
	pooled := (a.N*a.Variance() + b.N*b.Variance()) / (a.N + b.N)
	squaredError := max(a.Variance(), pooled)/(a.N-1) + max(b.Variance(), pooled)/(b.N-1)
	// Without any variance, the chance is that of drawing the two samples apart.
	floor := math.Exp(-combin.LogGeneralizedBinomial(a.N+b.N, a.N))
	freedom := min(a.N, b.N) - 1
	x := freedom * squaredError / (freedom*squaredError + difference*difference)
	return max(floor, mathext.RegIncBeta(freedom/2, 0.5, x)/2)
}

// WeightedQuantile returns the q-quantile of ascending values, of which those with a weight of
// zero are left out. With equal weights it is the usual linear interpolation between ranks. It
// returns NaN if no value has a weight.
func WeightedQuantile(sorted, weights []float64, q float64) float64 {
	// A value stands at the middle of its weight, and q runs from the first middle to the last.
	var total, first, last float64
	for _, weight := range weights {
		if weight > 0 {
			if total == 0 {
				first = weight
			}
			total, last = total+weight, weight
		}
	}
	target := first/2 + q*(total-first/2-last/2)
	previous, previousMiddle, before := math.NaN(), 0.0, 0.0
	for i, weight := range weights {
		if weight <= 0 {
			continue
		}
		middle := before + weight/2
		if middle >= target {
			if before == 0 || middle == target {
				return sorted[i]
			}
			return previous + (sorted[i]-previous)*(target-previousMiddle)/(middle-previousMiddle)
		}
		previous, previousMiddle, before = sorted[i], middle, before+weight
	}
	return previous
}
