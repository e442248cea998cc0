package shift

import (
	"math"
	"slices"

	"github.com/callboard/callboard/tools/query/stats"
)

const (
	// maxCuts is the most values at which a series is cut into high and low.
	maxCuts = 64
	// quantileSample is about the most rows from which the cuts are estimated.
	quantileSample = 1024
	// maxAdjustments is the most factors by which a series is adjusted.
	maxAdjustments = 3
	// minExplained is the part of the variance that a factor must explain to be adjusted for.
	minExplained = 0.2
)

// figure is a series as the tests see it. Each test asks how many rows are above a cut, so a
// heavy tail weighs no more than any other high value.
type figure struct {
	*kind
	series int
	// rows are those that have a value.
	rows []int
	// values has a value for each row of the table. It is negated if lower is worse, and divided by
	// what is typical of the factors in adjustedBy.
	values     []float64
	adjustedBy []*factor
	// cuts are ascending, and levels has for each row the number of cuts below its value.
	cuts   []float64
	levels []uint8
}

// newFigure prepares a series, adjusted by those of the factors that explain much of it. It
// returns nil if the series is of an unknown kind, or too short or too steady to have a change.
func newFigure(t *Table, series int, factors []*factor) *figure {
	s := &t.Series[series]
	index := kindIndex(s.Kind)
	if index < 0 {
		return nil
	}
	f := &figure{kind: &kinds[index], series: series, values: slices.Clone(s.Values), rows: make([]int, 0, len(s.Values))}
	varies := false
	for row, value := range s.Values {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			f.values[row] = math.NaN()
			continue
		}
		f.rows = append(f.rows, row)
		f.values[row] = f.signed(value)
		varies = varies || value != s.Values[f.rows[0]]
	}
	if !varies || len(f.rows) < minBefore+minShown {
		return nil
	}
	if f.scales {
		f.adjust(factors)
	}
	f.cutAtQuantiles()
	return f
}

// signed turns a value of the series into one of the figure, or back.
func (k *kind) signed(value float64) float64 {
	if k.falls {
		return -value
	}
	return value
}

// adjust divides each value by what is typical of its row's model, tenant or input size, so that
// like is compared with like. A divisor is the same at all times, and so cannot make a change.
func (f *figure) adjust(factors []*factor) {
	factors = slices.DeleteFunc(slices.Clone(factors), (*factor).followsTime)
	logs := make([]float64, len(f.values))
	for len(f.adjustedBy) < maxAdjustments {
		clear(logs)
		var best *factor
		var bestOffsets []float64
		bestExplained := minExplained
		for _, by := range factors {
			if slices.Contains(f.adjustedBy, by) {
				continue
			}
			offsets, explained := f.logOffsets(by, logs)
			if explained > bestExplained {
				best, bestOffsets, bestExplained = by, offsets, explained
			}
		}
		if best == nil {
			return
		}
		for code, offset := range bestOffsets {
			bestOffsets[code] = math.Exp(-offset)
		}
		for _, row := range f.rows {
			f.values[row] *= bestOffsets[best.Codes[row]]
		}
		f.adjustedBy = append(f.adjustedBy, best)
	}
}

// logOffsets returns how far the mean logarithm of each of a factor's values is from that of all,
// and the part of the variance that this explains beyond chance. logs caches the logarithms.
func (f *figure) logOffsets(by *factor, logs []float64) (offsets []float64, explained float64) {
	groups := make([]stats.Sample, len(by.Values))
	for _, row := range by.earlyRows {
		if f.values[row] > 0 {
			if logs[row] == 0 {
				logs[row] = math.Log(f.values[row])
			}
			groups[by.Codes[row]].Add(logs[row])
		}
	}
	var all stats.Sample
	for _, group := range groups {
		all = all.Plus(group)
	}
	if all.Variance() < 1e-3 {
		return nil, 0
	}
	offsets = make([]float64, len(groups))
	for code, group := range groups {
		if group.N >= 2 {
			offsets[code] = group.Mean() - all.Mean()
			explained += (group.N*offsets[code]*offsets[code]/all.Variance() - 2) / all.N
		}
	}
	return offsets, explained
}

// cutAtQuantiles sets cuts and levels. The quantiles are denser toward the worse end, where a
// problem of a few rows lies.
func (f *figure) cutAtQuantiles() {
	stride := len(f.rows)/quantileSample + 1
	sample := make([]float64, 0, len(f.rows)/stride+1)
	for i := 0; i < len(f.rows); i += stride {
		sample = append(sample, f.values[f.rows[i]])
	}
	slices.Sort(sample)
	for _, row := range f.rows {
		if f.values[row] < sample[0] {
			sample[0] = f.values[row]
		}
	}
	for i := range maxCuts {
		above := 1 - float64(i)/maxCuts
		f.cuts = append(f.cuts, sample[int((1-above*above)*float64(len(sample)))])
	}
	f.cuts = slices.Compact(f.cuts)
	f.levels = make([]uint8, len(f.values))
	for _, row := range f.rows {
		level, value := 0, f.values[row]
		for level+8 <= len(f.cuts) && f.cuts[level+7] < value {
			level += 8
		}
		for level < len(f.cuts) && f.cuts[level] < value {
			level++
		}
		f.levels[row] = uint8(level)
	}
}

// count tallies the rows against a cut, which is an index in cuts.
func (f *figure) count(rows []int, cut uint8) tally {
	high := 0
	for _, row := range rows {
		if f.levels[row] > cut {
			high++
		}
	}
	return tally{float64(len(rows)), float64(high)}
}

// countBy tallies the rows against a cut, for each of a factor's values.
func (f *figure) countBy(by *factor, rows []int, cut uint8) []tally {
	tallies := make([]tally, len(by.Values))
	codes, levels := by.Codes, f.levels
	for _, row := range rows {
		tallies[codes[row]].add(levels[row] > cut)
	}
	return tallies
}

// bestCut returns the cut that best tells after from before, and its evidence.
func (f *figure) bestCut(before, after []int) (cut uint8, best float64) {
	var counts [2][maxCuts + 1]float64
	for side, rows := range [][]int{before, after} {
		for _, row := range rows {
			counts[side][f.levels[row]]++
		}
	}
	b, a := tally{rows: float64(len(before))}, tally{rows: float64(len(after))}
	for level := len(f.cuts); level > 0; level-- {
		b.high += counts[0][level]
		a.high += counts[1][level]
		if e := evidence(b, a); e > best {
			cut, best = uint8(level-1), e
		}
	}
	return cut, best
}

// ceiling returns the value at which amounts are capped before they are averaged (winsorized), so
// that the highest two of the rows, or the highest 1%, do not decide the size of a change.
func (f *figure) ceiling(rows []int) float64 {
	if !f.scales {
		return math.Inf(1)
	}
	stride := len(rows)/quantileSample + 1
	var sample []float64
	for i := 0; i < len(rows); i += stride {
		sample = append(sample, f.values[rows[i]])
	}
	slices.Sort(sample)
	return sample[max(0, len(sample)-max(3, len(sample)/100))]
}

// mean returns the mean of the rows' values, capped at ceiling, with the sign of the series.
func (f *figure) mean(rows []int, ceiling float64) float64 {
	sum := 0.0
	for _, row := range rows {
		sum += min(f.values[row], ceiling)
	}
	return f.signed(sum / float64(len(rows)))
}

// worse reports whether after is worse than before by an effect.
func (f *figure) worse(by effect, before, after []int) bool {
	if len(before) == 0 || len(after) == 0 {
		return false
	}
	ceiling := f.ceiling(after)
	return by(f.mean(before, ceiling), f.mean(after, ceiling))
}
