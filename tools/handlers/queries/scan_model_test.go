package queries_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	. "github.com/callboard/callboard/tools/toolstest"
)

// This file answers an aggregate by a plain scan of what was sent. It shares no code with
// the query engine.

// facts maps a field to its values: none for null, and several for a list.
type facts map[string][]any

// modelTrace is what is known of one trace that was sent.
type modelTrace struct {
	own    facts
	spans  []facts
	scores []float64
}

// modelRow is a trace, or one span of it.
type modelRow struct {
	*modelTrace
	span facts
}

func (r modelRow) values(field string) []any {
	switch field {
	case "span_count":
		return []any{float64(len(r.spans))}
	case "has_error":
		return []any{slices.ContainsFunc(r.spans, func(s facts) bool { return s["status"][0] == "ERROR" })}
	case "score.helpful":
		if len(r.scores) == 0 {
			return nil
		}
		return []any{sum(r.scores) / float64(len(r.scores))}
	}
	if values, ok := r.own[field]; ok {
		return values
	}
	return r.span[field]
}

// holds evaluates a rule, or a group of them, on one row.
func (r modelRow) holds(node Args) bool {
	if children, isGroup := node["children"].([]Args); isGroup {
		if node["logic"] == "OR" {
			return slices.ContainsFunc(children, r.holds)
		}
		return !slices.ContainsFunc(children, func(child Args) bool { return !r.holds(child) })
	}
	values, wanted := r.values(node["field"].(string)), node["value"]
	some := func(test func(any) bool) bool { return slices.ContainsFunc(values, test) }
	switch node["operator"] {
	case "=":
		return slices.Contains(values, wanted)
	case "!=":
		return !slices.Contains(values, wanted)
	case "in":
		return some(func(v any) bool { return slices.Contains(wanted.([]any), v) })
	case ">":
		return some(func(v any) bool { return v.(float64) > wanted.(float64) })
	case "<=":
		return some(func(v any) bool { return v.(float64) <= wanted.(float64) })
	case "contains":
		return some(func(v any) bool { return strings.Contains(v.(string), wanted.(string)) })
	case "is_empty":
		return len(values) == 0
	}
	return len(values) > 0
}

// selectRows returns the rows of the traces on which a condition holds.
func selectRows(traces []*modelTrace, ofSpans bool, where Args) (rows []modelRow) {
	for _, t := range traces {
		for _, span := range t.spans {
			if !(modelRow{t, span}).holds(where) {
				continue
			}
			if !ofSpans {
				rows = append(rows, modelRow{modelTrace: t})
				break
			}
			rows = append(rows, modelRow{t, span})
		}
	}
	return rows
}

// groupRows puts each row in the group of each combination of its values. The keys are JSON lists.
func groupRows(rows []modelRow, groupBy []string) map[string][]modelRow {
	groups := map[string][]modelRow{}
	if len(groupBy) == 0 {
		groups["[]"] = nil
	}
	var place func(row modelRow, key []any)
	place = func(row modelRow, key []any) {
		if len(key) == len(groupBy) {
			groups[keyOf(key)] = append(groups[keyOf(key)], row)
			return
		}
		values := row.values(groupBy[len(key)])
		if len(values) == 0 {
			values = []any{nil}
		}
		for _, value := range values {
			place(row, append(slices.Clip(key), value))
		}
	}
	for _, row := range rows {
		place(row, []any{})
	}
	return groups
}

func keyOf(values []any) string {
	encoded, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// measureRows returns a measure of some rows, or NaN for null.
func measureRows(rows []modelRow, measure string) float64 {
	function, field, _ := strings.Cut(strings.TrimSuffix(measure, ")"), "(")
	var numbers []float64
	distinct, failed := map[any]bool{}, 0.0
	for _, row := range rows {
		for _, value := range row.values(field) {
			distinct[value] = true
			if number, ok := value.(float64); ok {
				numbers = append(numbers, number)
			}
		}
		if row.span == nil && row.values("has_error")[0] == true || row.span != nil && row.span["status"][0] == "ERROR" {
			failed++
		}
	}
	slices.Sort(numbers)
	switch {
	case function == "count":
		return float64(len(rows))
	case function == "error_rate":
		return failed / float64(len(rows))
	case function == "distinct":
		return float64(len(distinct))
	case len(numbers) == 0:
		return math.NaN()
	case function == "sum":
		return sum(numbers)
	case function == "avg":
		return sum(numbers) / float64(len(numbers))
	}
	percent := map[string]float64{"min": 0, "max": 100}[function]
	_, _ = fmt.Sscanf(function, "p%g", &percent) // It leaves min and max as they are.
	rank, fraction := math.Modf(percent / 100 * float64(len(numbers)-1))
	below, above := numbers[int(rank)], numbers[min(int(rank)+1, len(numbers)-1)]
	return below + fraction*(above-below)
}

func sum(numbers []float64) (total float64) {
	for _, number := range numbers {
		total += number
	}
	return total
}
