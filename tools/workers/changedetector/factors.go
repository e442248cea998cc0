package changedetector

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/query/explain"
	"github.com/callboard/callboard/tools/query/field"
)

const (
	// maxFactors bounds the fields that segment a workflow, and maxValues the values of each.
	maxFactors = 24
	maxValues  = 48
	// smallInputBytes is the size below which all inputs are in one class.
	smallInputBytes = 128
	// edgeRows is how many of the first and of the last traces show whether a field's values were replaced.
	edgeRows = 20
)

// addFactors adds the fields with few values, and the size of the user's input.
func (t *table) addFactors(h *history, fields []*field.Field) {
	for _, f := range explain.SegmentFields(fields) {
		if len(t.Factors) == maxFactors {
			break
		}
		factor, ok := newFactor(f.Name, h.labels(f))
		if !ok || f.Key != "" && slices.ContainsFunc(factor.Values, explain.IsOutcome) {
			continue
		}
		if explain.IsTeamChoice(f) || !explain.DescribesCaller(f) && wasReplaced(factor) {
			factor.Role = shift.Team
		}
		t.addFactor(factor)
	}
	if factor, ok := newFactor("user_input_bytes", h.inputSizes()); ok {
		factor.Role = shift.InputSize
		t.Factors = append(t.Factors, factor)
	}
}

// addFactor adds a factor, unless an earlier one divides the traces in the same way.
func (t *table) addFactor(factor shift.Factor) {
	same := slices.IndexFunc(t.Factors, func(other shift.Factor) bool { return slices.Equal(other.Codes, factor.Codes) })
	if same < 0 {
		t.Factors = append(t.Factors, factor)
	} else if factor.Role == shift.Team {
		t.Factors[same].Role = shift.Team
	}
}

// newFactor numbers the common values in order of appearance, and treats the rare ones as null. It
// reports false if the field divides nothing, or if its values mostly identify single traces.
func newFactor(name string, values []column.Value) (shift.Factor, bool) {
	counts, known := map[column.Value]int{}, 0
	for _, v := range values {
		if v.Kind != column.Null {
			counts[v]++
			known++
		}
	}
	maps.DeleteFunc(counts, func(_ column.Value, count int) bool { return count < minValues })
	common := slices.SortedFunc(maps.Keys(counts), func(a, b column.Value) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.String(), b.String()), cmp.Compare(a.Kind, b.Kind))
	})
	codes, covered := map[column.Value]uint32{}, 0
	for _, v := range common[:min(len(common), maxValues)] {
		codes[v], covered = 0, covered+counts[v]
	}
	if covered == 0 || len(codes) == 1 && covered == len(values) || 3*covered < known {
		return shift.Factor{}, false
	}
	factor := shift.Factor{Field: name, Codes: make([]uint32, len(values)), Values: []column.Value{{}}}
	for n, v := range values {
		code, isCommon := codes[v]
		if isCommon && code == 0 {
			code = uint32(len(factor.Values))
			codes[v], factor.Values = code, append(factor.Values, v)
		}
		factor.Codes[n] = code
	}
	return factor, true
}

// wasReplaced reports whether the last traces have none of the values that the first ones had. A
// setting behaves so, and a mix of callers does not.
func wasReplaced(factor shift.Factor) bool {
	edge := min(edgeRows, len(factor.Codes)/2)
	first, last := factor.Codes[:edge], factor.Codes[len(factor.Codes)-edge:]
	return !slices.ContainsFunc(last, func(code uint32) bool { return slices.Contains(first, code) })
}

// labels returns one value of a field for each trace. Of a span's field that is the value which the
// fewest traces have, since a model that every trace calls tells none apart.
func (h *history) labels(f *field.Field) []column.Value {
	values, labels := h.columnsOf(f.Name), make([]column.Value, len(h.rows))
	if f.Level == column.Traces {
		for n, r := range h.rows {
			labels[n] = values.value(r.part, r.doc)
		}
		return labels
	}
	type usage struct{ traces, lastRow int }
	used := map[column.Value]usage{}
	h.eachSpanValue(values, func(n int, v column.Value) {
		if u := used[v]; u.lastRow != n+1 {
			used[v] = usage{u.traces + 1, n + 1}
		}
	})
	h.eachSpanValue(values, func(n int, v column.Value) {
		if labels[n].Kind == column.Null || used[v].traces < used[labels[n]].traces {
			labels[n] = v
		}
	})
	return labels
}

// eachSpanValue visits the values of a span's field that are not null, with the row of their trace.
func (h *history) eachSpanValue(values *columns, visit func(row int, v column.Value)) {
	for n, r := range h.rows {
		for span, to := h.spansOf(r); span < to; span++ {
			if v := values.value(r.part, span); v.Kind != column.Null {
				visit(n, v)
			}
		}
	}
}

// inputSizes returns the size of each trace's input, as the number of binary digits of its bytes.
func (h *history) inputSizes() []column.Value {
	classes := make([]column.Value, len(h.rows))
	for n, size := range h.numbers("user_input_bytes") {
		if size > 0 {
			classes[n] = column.OfNumber(float64(bits.Len(max(uint(size), smallInputBytes-1))))
		}
	}
	return classes
}
