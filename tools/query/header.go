package query

import (
	"math"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

// headerColumns make the columns of the fields that a segment's header holds, by name. Each
// must agree with the field's own definition. Findings are in findings.go.
var headerColumns = map[string]func(*segmentSource) (*column.Column, error){
	"trace_id":            traceIDs,
	"workflow_name":       workflowNames,
	"has_error":           hasError,
	"error_count":         func(s *segmentSource) (*column.Column, error) { return numbers(s.part.Errors, whole), nil },
	"trace_tokens":        func(s *segmentSource) (*column.Column, error) { return numbers(s.part.Tokens, whole), nil },
	"trace_latency_ms":    func(s *segmentSource) (*column.Column, error) { return numbers(s.part.Duration, millis), nil },
	"trace_start_ms":      func(s *segmentSource) (*column.Column, error) { return numbers(s.part.Start, unixMillis), nil },
	"unpriced_call_count": func(s *segmentSource) (*column.Column, error) { return numbers(s.part.Unpriced, whole), nil },
	"trace_cost_usd":      traceCosts,
}

// inHeader reports whether a field's column is made from a segment's header.
func inHeader(f *field.Field) bool {
	_, isFinding := findingDimensions[f.Name]
	return isFinding || headerColumns[f.Name] != nil
}

func numbers[T int64 | uint32](values []T, convert func(int64) float64) *column.Column {
	c := &column.Column{Numbers: make([]float64, len(values))}
	for doc, value := range values {
		c.Numbers[doc] = convert(int64(value))
	}
	return c
}

func whole(count int64) float64 { return float64(count) }

func millis(duration int64) float64 { return wire.Millis(time.Duration(duration)) }

func unixMillis(at int64) float64 {
	if at == 0 {
		return math.NaN()
	}
	return float64(wire.Time(at).Go().UnixMilli())
}

func traceIDs(s *segmentSource) (*column.Column, error) {
	count := len(s.part.Trace)
	c := &column.Column{Dictionary: make([]column.Value, 1, count+1), Codes: slices.Clone(column.FirstRows(count + 1)[1:])}
	for _, id := range s.part.Trace {
		c.Dictionary = append(c.Dictionary, column.OfText(id.String()))
	}
	return c, nil
}

func workflowNames(s *segmentSource) (*column.Column, error) {
	var w column.Writer
	for doc, ordinal := range s.part.Workflow {
		if name := s.part.Names[ordinal]; name != "" {
			w.Add(uint32(doc), column.OfText(name))
		}
	}
	return w.Column(len(s.part.Trace)), nil
}

func hasError(s *segmentSource) (*column.Column, error) {
	var w column.Writer
	for doc, count := range s.part.Errors {
		w.Add(uint32(doc), column.OfBool(count > 0))
	}
	return w.Column(len(s.part.Trace)), nil
}

// traceCosts returns each trace's cost, or null if it has none. The header has zero both for a
// trace with no cost and for one whose calls were free, so its spans' costs tell those apart.
func traceCosts(s *segmentSource) (*column.Column, error) {
	c := numbers(s.part.Cost, func(cost int64) float64 {
		if cost == 0 {
			return math.NaN()
		}
		return trace.Cost(cost).USD()
	})
	if !slices.Contains(s.part.Cost, 0) {
		return c, nil
	}
	spanCosts, err := s.reader.view.ReadColumn(s.part, column.Spans, "cost_usd")
	if spanCosts == nil {
		return c, err
	}
	var values []column.Value
	for row, doc := range s.part.SpanDocs() {
		values = spanCosts.AppendValues(values[:0], uint32(row))
		if len(values) > 0 && s.part.Cost[doc] == 0 {
			c.Numbers[doc] = 0
		}
	}
	return c, nil
}
