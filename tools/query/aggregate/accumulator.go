package aggregate

import (
	"math"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/measure"
)

// An accumulator holds what the measures of one field need to know about each group of a worker.
// Those of its slices that no measure needs are nil.
type accumulator struct {
	source   measure.Measure // The first of the measures.
	totals   []total
	extremes []extremes
	// numbers are for percentiles, and hashes for distinct counts. Each has the chunks of this
	// worker, and then those of each worker that was merged into it.
	numbers [][]chunk[float64]
	hashes  [][]chunk[uint64]

	// Scratch space.
	scratch, decoded []float64
	codes            []uint32
}

type total struct {
	sum   measure.Total
	count int64
}

// extremes are the least and the greatest number of a group.
type extremes struct {
	least, greatest float64
	set             bool
}

func (e *extremes) add(number float64) {
	if !e.set {
		*e = extremes{number, number, true}
	} else if number < e.least {
		e.least = number
	} else if number > e.greatest {
		e.greatest = number
	}
}

// A chunk is the values of one batch and their groups, kept until the scan ends. Nil groups stand
// for firstGroup throughout.
type chunk[T any] struct {
	groups []uint32
	values []T
}

func groupAt(groups []uint32, n int) uint32 {
	if groups == nil {
		return firstGroup
	}
	return groups[n]
}

// serves reports whether a measure reads the same values as the accumulator.
func (a *accumulator) serves(m measure.Measure) bool {
	alike := func(f measure.Func) bool { return (m.Func == f) == (a.source.Func == f) }
	return m.Field.Name == a.source.Field.Name && alike(measure.ErrorRate) && alike(measure.Distinct)
}

// prepare makes the accumulator keep what a function needs.
func (a *accumulator) prepare(function measure.Func) {
	switch function {
	case measure.Min, measure.Max:
		a.extremes = []extremes{}
	case measure.Percentile:
		a.numbers = make([][]chunk[float64], 1)
	case measure.Distinct:
		a.hashes = make([][]chunk[uint64], 1)
	default:
		a.totals = []total{}
	}
}

func (a *accumulator) keepsChunks() bool { return a.numbers != nil || a.hashes != nil }

func (a *accumulator) grow(groups int) {
	if a.totals != nil {
		a.totals = extend(a.totals, groups)
	}
	if a.extremes != nil {
		a.extremes = extend(a.extremes, groups)
	}
}

// add accumulates the rows of a set, and returns how many bytes of values it kept.
func (a *accumulator) add(set *rowSet, groups []uint32) (keptBytes int64, err error) {
	if a.hashes != nil {
		hashes, groups, err := a.readHashes(set, groups)
		a.hashes[0] = append(a.hashes[0], chunk[uint64]{groups, hashes})
		return 8 * int64(len(hashes)), err
	}
	numbers, groups, err := a.readNumbers(set, groups)
	if err != nil {
		return 0, err
	}
	if a.totals != nil {
		addTotals(a.totals, groups, numbers)
	}
	if a.extremes != nil {
		for n, number := range numbers {
			if !math.IsNaN(number) {
				a.extremes[groupAt(groups, n)].add(number)
			}
		}
	}
	if a.numbers == nil {
		return 0, nil
	}
	a.numbers[0], a.scratch = append(a.numbers[0], chunk[float64]{groups, numbers}), nil
	return 8 * int64(len(numbers)), nil
}

func addTotals(totals []total, groups []uint32, numbers []float64) {
	if groups == nil {
		t := totals[firstGroup] // A local stays in registers.
		for _, number := range numbers {
			t = t.plus(number)
		}
		totals[firstGroup] = t
		return
	}
	for n, group := range groups[:len(numbers)] {
		totals[group] = totals[group].plus(numbers[n])
	}
}

// plus returns the total with one more number, unless that is null.
func (t total) plus(number float64) total {
	if number != number {
		return t
	}
	return total{t.sum.Plus(number), t.count + 1}
}

// readNumbers returns the field's numbers for the rows of a set, with NaN for null, and their
// groups. Each element of a list is one number. The numbers may be in a.scratch.
func (a *accumulator) readNumbers(set *rowSet, groups []uint32) ([]float64, []uint32, error) {
	c, err := set.batch.Column(a.source.Field)
	if err != nil {
		return nil, nil, err
	}
	indexes, whole := set.indexes(a.source.Field.Level)
	if c.Numbers != nil {
		return pick(&a.scratch, c.Numbers, indexes, whole), groups, nil
	}
	a.decoded = resize(a.decoded, len(c.Dictionary))
	for code, value := range c.Dictionary {
		a.decoded[code] = a.source.Number(value)
	}
	codes, groups, err := a.readCodes(c, indexes, whole, groups)
	return pick(&a.scratch, a.decoded, codes, false), groups, err
}

// readHashes is readNumbers for the hashes of the field's values.
func (a *accumulator) readHashes(set *rowSet, groups []uint32) ([]uint64, []uint32, error) {
	c, err := set.batch.Column(a.source.Field)
	if err != nil {
		return nil, nil, err
	}
	indexes, whole := set.indexes(a.source.Field.Level)
	if c.Numbers != nil {
		hashes := make([]uint64, len(indexes))
		for n, at := range indexes {
			hashes[n] = column.OfNumber(c.Numbers[at]).Hash()
		}
		return hashes, groups, nil
	}
	codes, groups, err := a.readCodes(c, indexes, whole, groups)
	return pick(nil, c.Hashes(), codes, false), groups, err
}

// readCodes returns the codes of some rows of a dictionary or list column, and the group of each.
func (a *accumulator) readCodes(c *column.Column, rows []uint32, whole bool, groups []uint32) (codes, codeGroups []uint32, err error) {
	if c.Ends == nil {
		return pick(&a.codes, c.Codes, rows, whole), groups, nil
	}
	for n, row := range rows {
		for _, code := range c.RowCodes(row) {
			codes, codeGroups = append(codes, code), append(codeGroups, groupAt(groups, n))
		}
		if len(codes) > len(rows)+maxExpansion {
			return nil, nil, errTooManyElements
		}
	}
	return codes, codeGroups, nil
}

// merge adds another worker's accumulator, whose groups have the given numbers here.
func (a *accumulator) merge(other *accumulator, numbers []uint32) {
	for group, t := range other.totals {
		into := &a.totals[numbers[group]]
		*into = total{into.sum.Merge(t.sum), into.count + t.count}
	}
	for group, e := range other.extremes {
		if e.set {
			a.extremes[numbers[group]].add(e.least)
			a.extremes[numbers[group]].add(e.greatest)
		}
	}
	a.numbers, a.hashes = append(a.numbers, other.numbers...), append(a.hashes, other.hashes...)
}

// value returns a group's sum, average, error rate, minimum or maximum, or NaN if it has no number.
func (a *accumulator) value(function measure.Func, group uint32) float64 {
	switch {
	case function == measure.Min && a.extremes[group].set:
		return a.extremes[group].least
	case function == measure.Max && a.extremes[group].set:
		return a.extremes[group].greatest
	case function == measure.Min, function == measure.Max, a.totals[group].count == 0:
		return math.NaN()
	case function == measure.Sum:
		return a.totals[group].sum.Value()
	}
	return measure.ShortestDecimal(a.totals[group].sum.Value() / float64(a.totals[group].count))
}
