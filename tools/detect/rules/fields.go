package rules

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const attributePrefix = "attributes."

// field is a property of a span or a trace that a rule can test. It is read as text, as a number
// or, if it is an attribute, as either. A span that lacks it has "" and NaN, which is neither
// less nor more than any number.
type field struct {
	name       string
	text       func(*Scorer) string
	number     func(*Scorer) float64
	untyped    bool // Its text may be a number.
	traceLevel bool
	// shared, unless it is nil, reports whether many spans have this text and it is
	// costly to read. The source is nil if they all have it.
	shared func(*Scorer) (*trace.Source, bool)
}

// A text or a list of attributes up to shortLength is quicker to read again than to look up.
const shortLength = 64

var fields = []field{
	{name: "status", text: func(s *Scorer) string {
		if s.span.Failed {
			return "ERROR"
		}
		return "OK"
	}},
	{name: "input", text: func(s *Scorer) string { return s.span.Input }},
	{name: "output", text: func(s *Scorer) string { return s.span.Output }},
	{name: "error", text: func(s *Scorer) string { return s.span.Error }},
	{name: "span_name", text: func(s *Scorer) string { return s.span.Name }},
	{name: "span_type", text: func(s *Scorer) string { return string(s.span.Kind) }},
	{name: "model", text: func(s *Scorer) string { return s.span.Model }},
	{name: "workflow_name", text: func(s *Scorer) string { return s.trace.Workflow }, shared: func(s *Scorer) (*trace.Source, bool) {
		return nil, len(s.trace.Workflow) > shortLength
	}},
	{name: "latency_ms", number: func(s *Scorer) float64 { return wire.Millis(s.span.Duration()) }},
	{name: "prompt_tokens", number: func(s *Scorer) float64 { return s.tokens(s.span.Usage.Prompt) }},
	{name: "completion_tokens", number: func(s *Scorer) float64 { return s.tokens(s.span.Usage.Completion) }},
	{name: "total_tokens", number: func(s *Scorer) float64 { return s.tokens(s.span.Usage.Total()) }},
	{name: "cost_usd", number: func(s *Scorer) float64 { return numberOrNaN(s.span.Cost.USD(), s.span.Priced) }},

	{name: "tool_call_count", traceLevel: true, number: func(s *Scorer) float64 { return float64(s.trace.ToolCalls) }},
	{name: "llm_call_count", traceLevel: true, number: func(s *Scorer) float64 { return float64(s.trace.LLMCalls) }},
	{name: "error_count", traceLevel: true, number: func(s *Scorer) float64 { return float64(s.trace.Errors) }},
	{name: "span_count", traceLevel: true, number: func(s *Scorer) float64 { return float64(len(s.trace.Spans)) }},
	{name: "trace_latency_ms", traceLevel: true, number: func(s *Scorer) float64 { return wire.Millis(s.trace.Duration) }},
	{name: "trace_cost_usd", traceLevel: true, number: func(s *Scorer) float64 { return numberOrNaN(s.trace.Cost.USD(), s.trace.Priced) }},
	{name: "trace_tokens", traceLevel: true, number: func(s *Scorer) float64 { return float64(s.trace.Usage.Total()) }},
}

func numberOrNaN(number float64, has bool) float64 {
	if has {
		return number
	}
	return math.NaN()
}

func (s *Scorer) tokens(count int64) float64 {
	return numberOrNaN(float64(count), s.span.Usage.Total() > 0)
}

// parseNumber reads a finite number, or else gives NaN.
func parseNumber(text string) float64 {
	if text == "" {
		return math.NaN()
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return numberOrNaN(number, err == nil && !math.IsInf(number, 0))
}

func fieldNamed(name string) (field, bool) {
	name = strings.TrimSpace(name)
	lower := strings.ToLower(name)
	if len(name) > len(attributePrefix) && strings.HasPrefix(lower, attributePrefix) {
		return attribute(name[len(attributePrefix):]), true
	}
	if lower == "latency" {
		lower = "latency_ms"
	}
	if at := slices.IndexFunc(fields, func(f field) bool { return f.name == lower }); at >= 0 {
		return fields[at], true
	}
	return field{}, false
}

// attribute returns the field that reads a span's attribute, or else its resource's.
func attribute(key string) field {
	text := func(s *Scorer) string {
		value, ok := s.span.Attrs.Get(key)
		if !ok && s.span.Source != nil {
			value, _ = s.span.Source.Resource.Get(key)
		}
		return value.Text()
	}
	shared := func(s *Scorer) (*trace.Source, bool) {
		source := s.span.Source
		if _, own := s.span.Attrs.Get(key); own || source == nil {
			return nil, false
		}
		if len(source.Resource) > shortLength {
			return source, true
		}
		value, _ := source.Resource.Get(key)
		return source, len(value.Raw()) > shortLength || value.Items() != nil
	}
	return field{name: attributePrefix + key, text: text, untyped: true, shared: shared}
}

func fieldNames(ofTrace bool) string {
	var names []string
	for _, f := range fields {
		if f.traceLevel == ofTrace {
			names = append(names, f.name)
		}
	}
	if !ofTrace {
		names = append(names, attributePrefix+"<key>")
	}
	return strings.Join(names, ", ")
}
