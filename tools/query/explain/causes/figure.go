package causes

import (
	"cmp"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query/stats"
)

// Statistic is how a figure sums up its rows' values.
type Statistic uint8

// The statistics. A rate is the mean of zeros and ones.
const (
	Mean Statistic = iota
	Sum
	Quantile
)

// Figure is a statistic of one number that a table's rows have.
type Figure struct {
	statistic Statistic
	quantile  float64
	values    []float64
	// rows are those that have a value. For a quantile they are in ascending order of it.
	rows []uint32
}

// NewFigure returns the figure of values, which has one for each row, or NaN. quantile is from 0
// to 1, and is used only by Quantile.
func NewFigure(statistic Statistic, quantile float64, values []float64) *Figure {
	f := &Figure{statistic: statistic, quantile: quantile, values: values}
	for row, value := range values {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			f.rows = append(f.rows, uint32(row))
		}
	}
	if statistic == Quantile {
		slices.SortFunc(f.rows, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
	}
	return f
}

// Statistic returns how the figure sums up its values.
func (f *Figure) Statistic() Statistic { return f.statistic }

// Of returns the figure of some rows, or NaN if none has a value.
func (f *Figure) Of(rows *bitset.BitSet) float64 {
	value, weight := f.weighted(func(row uint32) float64 {
		if rows.Test(uint(row)) {
			return 1
		}
		return 0
	})
	switch {
	case weight == 0:
		return math.NaN()
	case f.statistic == Quantile || f.statistic == Sum:
		return value
	}
	return value / weight
}

// weighted returns the weighted quantile, or else the weighted sum, and the sum of the weights.
func (f *Figure) weighted(weightOf func(row uint32) float64) (value, total float64) {
	if f.statistic != Quantile {
		for _, row := range f.rows {
			weight := weightOf(row)
			value += weight * f.values[row]
			total += weight
		}
		return value, total
	}
	sorted, weights := make([]float64, len(f.rows)), make([]float64, len(f.rows))
	for i, row := range f.rows {
		sorted[i], weights[i] = f.values[row], weightOf(row)
		total += weights[i]
	}
	return stats.WeightedQuantile(sorted, weights, f.quantile), total
}

// isRate reports whether every value is 0 or 1.
func (f *Figure) isRate() bool {
	return !slices.ContainsFunc(f.rows, func(row uint32) bool { return f.values[row] != 0 && f.values[row] != 1 })
}

// robust returns the values on a scale on which a few extreme rows cannot decide a test, and on
// which doubling every group is the same change in each. That is the logarithm, unless some
// values are negative or all are 0 or 1. The highest and the lowest half percent are clipped.
func (f *Figure) robust() []float64 {
	if f.isRate() {
		return f.values
	}
	var sample []float64
	negative := false
	step := len(f.rows)/4096 + 1
	for i, row := range f.rows {
		value := f.values[row]
		negative = negative || value < 0
		if i%step == 0 {
			sample = append(sample, value)
		}
	}
	slices.Sort(sample)
	clipped := len(sample) / 200
	low, high := sample[clipped], sample[len(sample)-1-clipped]
	if low == high {
		low, high = math.Inf(-1), math.Inf(1)
	}
	// The offset keeps zeros at a moderate distance from the other values.
	offset := 1.0
	if positive := sample[len(sample)-countAbove(sample, 0):]; len(positive) > 0 {
		offset = positive[len(positive)/10] / 4
	}
	scaled := make([]float64, len(f.values))
	for _, row := range f.rows {
		scaled[row] = min(max(f.values[row], low), high)
		if !negative {
			scaled[row] = math.Log(scaled[row] + offset)
		}
	}
	return scaled
}

// countAbove returns how many of some ascending values are greater than limit.
func countAbove(sorted []float64, limit float64) int {
	first, _ := slices.BinarySearch(sorted, math.Nextafter(limit, math.Inf(1)))
	return len(sorted) - first
}
