// Package measure parses the figures that a query computes, such as count or p95(latency_ms), and
// has the arithmetic that they share. It imports field, column and protocol.
package measure

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query/field"
)

// Func is the function that a measure applies to a group of rows.
type Func uint8

// The functions. All but Count skip null values.
const (
	Count Func = iota
	ErrorRate
	Sum
	Avg
	Min
	Max
	Distinct
	Percentile
)

// Measure is one figure of a group of rows.
type Measure struct {
	// Name is the measure as it was spelled.
	Name string
	Func Func
	// Field is nil for Count. For ErrorRate it is the field that says whether a row failed.
	Field *field.Field
	// Quantile is from 0 to 1, for Percentile.
	Quantile float64
}

const usage = "Use count, error_rate, or sum, avg, min, max, distinct or a percentile of a field, as in sum(cost_usd) or p95(latency_ms)."

var (
	functions = map[string]Func{
		"sum": Sum, "avg": Avg, "mean": Avg, "average": Avg, "min": Min, "max": Max,
		"distinct": Distinct, "count_distinct": Distinct,
	}
	callPattern       = regexp.MustCompile(`(?s)^([\w.]+)\s*(?:\((.*)\))?$`)
	percentilePattern = regexp.MustCompile(`^p\d+(\.\d+)?$`)
)

// Parse reads a measure of rows of the given level. Its errors are invalid_argument.
func Parse(text string, level column.Level) (Measure, error) {
	m := Measure{Name: text}
	parts := callPattern.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return m, fault.Invalid("%.80q is not a measure. %s", text, usage)
	}
	name, argument := strings.ToLower(parts[1]), strings.TrimSpace(parts[2])
	if name == "median" {
		name = "p50"
	}
	function, known := functions[name]
	switch {
	case name == "count" && (argument == "" || argument == "*"):
		return m, nil
	case name == "count":
		return m, fault.Invalid("count takes no field. Use distinct(%.80s) for the number of its values, or count with a where condition on it.", argument)
	case name == "error_rate" && argument == "":
		function, argument = ErrorRate, "has_error"
		if level == column.Spans {
			argument = "status"
		}
	case percentilePattern.MatchString(name):
		percent, err := strconv.ParseFloat(name[1:], 64)
		if err != nil || percent > 100 {
			return m, fault.Invalid("%.80q is not a percentile. They run from p0 to p100, and may have decimals, as in p99.9.", name)
		}
		function, m.Quantile = Percentile, percent/100
	case !known:
		return m, fault.Invalid("%.80q is not a measure. %s", text, usage)
	}
	if argument == "" {
		return m, fault.Invalid("The measure %.80s needs a field. %s", name, usage)
	}
	f, err := ParseField(argument, level)
	if err != nil {
		return m, err
	}
	if f.Type == field.Text && function != Distinct && function != ErrorRate {
		return m, fault.Invalid("%.80s needs a numeric field, and %s is text. Group by it, or use distinct(%[2]s).", name, f.Name)
	}
	m.Func, m.Field = function, f
	return m, nil
}

// ParseField reads a field by which rows of the given level are grouped or measured. It refuses
// a span's field on trace rows, since a trace has many spans.
func ParseField(name string, level column.Level) (*field.Field, error) {
	f, err := field.Parse(name)
	if err == nil && f.Level == column.Spans && level == column.Traces {
		return nil, fault.Invalid(`%.200s is a field of spans, so traces cannot be grouped or measured by it. Set rows: "spans", `+
			"or use a field of traces, such as trace_latency_ms, trace_cost_usd, trace_tokens or trace_attributes.<key>.", f.Name)
	}
	return f, err
}

// Number returns the number that a value of the measure's field contributes, or NaN if it has
// none. True is 1, and text counts if it spells a number, as it does in conditions. For
// ErrorRate the number is 1 for a row that failed and otherwise 0.
func (m Measure) Number(v column.Value) float64 {
	switch {
	case m.Func == ErrorRate && v.Text == "ERROR":
		return 1
	case m.Func == ErrorRate, v.Kind == column.Bool:
		return v.Number
	}
	if number, ok := field.NumberOf(v); ok {
		return number
	}
	return math.NaN()
}
