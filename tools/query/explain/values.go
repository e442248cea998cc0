package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/explain/causes"
)

const (
	// maxValues is the most values of one field that are candidates.
	maxValues = 64
	// maxCategories is the most values that a numeric field may have without getting thresholds.
	maxCategories = 8
)

// withDictionary returns a column in a form that has a dictionary. If it is numeric, every
// number after its first few hundred different ones becomes Unstored.
func withDictionary(c *column.Column) *column.Column {
	if c.Numbers == nil {
		return c
	}
	const other = 1
	coded := &column.Column{Dictionary: []column.Value{{}, {Kind: column.Unstored}}, Codes: make([]uint32, len(c.Numbers))}
	codes := map[float64]uint32{}
	previous, code := math.NaN(), uint32(0)
	for row, number := range c.Numbers {
		if math.IsNaN(number) {
			continue
		}
		if number != previous {
			previous, code = number, cmp.Or(codes[number], other)
			if code == other && len(codes) < 4*maxValues {
				code = uint32(len(coded.Dictionary))
				codes[number], coded.Dictionary = code, append(coded.Dictionary, column.OfNumber(number))
			}
		}
		coded.Codes[row] = code
	}
	return coded
}

// codesIn returns the codes of a range of rows of a column that has a dictionary.
func codesIn(c *column.Column, from, to uint32) []uint32 {
	switch {
	case from == to:
		return nil
	case c.Ends == nil:
		return c.Codes[from:to]
	}
	first, _ := column.Range(c.Ends, from)
	return c.Codes[first:c.Ends[to-1]]
}

// isPresent reports whether a value is one that is_not_empty accepts.
func isPresent(value column.Value) bool {
	return value.Kind != column.Null && (value.Kind != column.Text || strings.TrimSpace(value.Text) != "")
}

func isNameable(value column.Value) bool { return value.Kind != column.Unstored && isPresent(value) }

// commonValues returns the values that a field's features are made of. If it has too many, they
// are those with the largest share of either side, since a rare value explains little.
func (c *comparison) commonValues(f *candidate) []column.Value {
	weights := map[column.Value]float64{}
	for _, read := range f.columns {
		for _, value := range read.Dictionary[:min(len(read.Dictionary), maxValues+3)] {
			if isNameable(value) {
				weights[value] = 0
			}
		}
	}
	if len(weights) > maxValues {
		weights = c.repeatedValues(f)
		f.Unlisted += max(0, len(weights)-maxValues)
	}
	values := slices.SortedFunc(maps.Keys(weights), func(a, b column.Value) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a.Text, b.Text), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Kind, b.Kind))
	})
	return values[:min(len(values), maxValues)]
}

// repeatedValues returns each value's share of the selection plus its share of the baseline. It
// leaves out a value that only one row of a large segment has, as every id is.
func (c *comparison) repeatedValues(f *candidate) map[column.Value]float64 {
	selected := float64(c.table.Selected.Count())
	selectedWeight, baselineWeight := 1/selected, 1/(float64(len(c.table.Starts))-selected)
	weights := map[column.Value]float64{}
	for at, s := range c.segments {
		read := f.columns[at]
		type tally struct {
			weight        float64
			rows, lastRow int32
		}
		tallies := make([]tally, len(read.Dictionary))
		for n, place := range s.places {
			weight := baselineWeight
			if c.table.Selected.Test(uint(place)) {
				weight = selectedWeight
			}
			from, to := s.sources(f.source.Level, n)
			for _, code := range codesIn(read, from, to) {
				if t := &tallies[code]; t.rows == 0 || t.lastRow != int32(n) {
					*t = tally{t.weight + weight, t.rows + 1, int32(n)}
				}
			}
		}
		for code, t := range tallies {
			if (t.rows > 1 || t.rows == 1 && len(tallies) <= maxValues) && isNameable(read.Dictionary[code]) {
				weights[read.Dictionary[code]] += t.weight
			}
		}
	}
	return weights
}

// addValues gives a field a feature for each of some values, and for having or lacking any value
// where that is a fact about the row.
func (c *comparison) addValues(f *candidate, values []column.Value) {
	rowsOf := map[column.Value]*bitset.BitSet{}
	for _, value := range values {
		rowsOf[value] = c.table.NoRows()
	}
	present := c.table.NoRows()
	f.onEveryRoot = f.AnySpan
	for at, s := range c.segments {
		read := f.columns[at]
		sets, counts := make([]*bitset.BitSet, len(read.Dictionary)), presentCodes(read)
		for code, value := range read.Dictionary {
			sets[code] = rowsOf[value]
		}
		for n, place := range s.places {
			from, to := s.sources(f.source.Level, n)
			var previous uint32
			for _, code := range codesIn(read, from, to) {
				if code == previous || !counts[code] {
					continue
				}
				previous = code
				present.Set(uint(place))
				if sets[code] != nil {
					sets[code].Set(uint(place))
				}
			}
			if f.onEveryRoot && previous != 0 {
				f.onEveryRoot = hasValue(read, counts, from)
			}
		}
	}
	for _, value := range values {
		if rows := rowsOf[value]; rows.Any() && (f.Name != "tag" || !isOutcomeValue(value)) {
			f.Features = append(f.Features, &causes.Feature{Operator: causes.Equal, Values: []column.Value{value}, Rows: rows})
		}
	}
	switch {
	case isArgument(f.source):
		f.Features = append(f.Features, &causes.Feature{Operator: causes.Present, Rows: present})
	case f.source.Level == column.Traces && f.Name != "system_prompt" && present.Any():
		c.addAbsence(f, nil, present.Complement())
	}
}

// hasValue reports whether a row has a code that counts.
func hasValue(c *column.Column, counts []bool, row uint32) bool {
	if c.Ends == nil {
		return counts[c.Codes[row]]
	}
	for _, code := range c.RowCodes(row) {
		if counts[code] {
			return true
		}
	}
	return false
}

// addThresholds gives features of the form "at least" and "at most" to a field with many numbers.
func (c *comparison) addThresholds(f *candidate) {
	if f.Name != inputSize && !hasManyNumbers(f.columns) {
		return
	}
	lowest := slices.Repeat([]float64{math.NaN()}, len(c.table.Starts))
	highest := slices.Clone(lowest)
	var values []column.Value
	for at, s := range c.segments {
		for n, place := range s.places {
			values = values[:0]
			for row, to := s.sources(f.source.Level, n); row < to; row++ {
				values = f.columns[at].AppendValues(values, row)
			}
			for _, value := range values {
				if value.Kind != column.Number {
					continue
				}
				if math.IsNaN(lowest[place]) {
					lowest[place], highest[place] = value.Number, value.Number
				}
				lowest[place], highest[place] = min(lowest[place], value.Number), max(highest[place], value.Number)
			}
		}
	}
	if c.decomposes() {
		c.table.AddQuartiles(&f.Field, lowest, highest)
	} else {
		c.table.AddThresholds(&f.Field, lowest, highest)
	}
}

// meansLongInput reports whether a feature of the input's size selects long inputs. Among short
// ones, the size only stands for the wording.
func meansLongInput(feature *causes.Feature) bool {
	const longInputBytes = 256
	return feature.Operator == causes.AtLeast && feature.Values[0].Number >= longInputBytes
}

func hasManyNumbers(read columns) bool {
	var seen []float64
	add := func(number float64) (many bool) {
		if !math.IsNaN(number) && !slices.Contains(seen, number) {
			seen = append(seen, number)
		}
		return len(seen) > maxCategories
	}
	return slices.ContainsFunc(read, func(c *column.Column) bool {
		return slices.ContainsFunc(c.Numbers, add) ||
			slices.ContainsFunc(c.Dictionary, func(value column.Value) bool { return value.Kind == column.Number && add(value.Number) })
	})
}
