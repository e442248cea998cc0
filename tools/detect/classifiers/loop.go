package classifiers

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
)

const (
	minConsecutiveCalls = 3 // Calls with nothing new tried between them.
	minTotalCalls       = 5
)

// A streak is the latest calls of one tool with one set of arguments that all ended alike.
type streak struct {
	last          int // The span index of the latest.
	calls, inRow  int
	distinctCalls int // How many distinct calls the trace had made by then.
}

var canonicalArguments = trace.NewMemo[string]()

// classifyToolLoop flags a tool that is called repeatedly with the same arguments and the same
// outcome.
func classifyToolLoop(r *TraceView, covers func(*trace.Span) bool) Finding {
	if r.ToolCalls < minConsecutiveCalls {
		return Finding{}
	}
	type call struct{ tool, arguments string }
	streaks := map[call]streak{}
	for i := range r.Spans {
		span := &r.Spans[i]
		// Calls whose content was not recorded cannot be told apart.
		if !span.ToolCall || span.Input == "" && span.Output == "" || !r.spanOrParentCovered(span, covers) {
			continue
		}
		key := call{span.Tool, canonicalArguments.Of(span, func() string { return canonicalJSON(span.Input) })}
		s, seen := streaks[key]
		if before := &r.Spans[s.last]; !seen || before.Failed != span.Failed || !span.Failed && before.Output != span.Output {
			s = streak{}
		}
		if s.distinctCalls != len(streaks) {
			s.inRow = 0
		}
		s.distinctCalls = len(streaks)
		if !seen {
			s.distinctCalls++
		}
		s.last, s.calls, s.inRow = i, s.calls+1, s.inRow+1
		streaks[key] = s
	}
	var worst streak
	for _, s := range streaks {
		if (s.inRow >= minConsecutiveCalls || s.calls >= minTotalCalls) && (s.calls > worst.calls || s.calls == worst.calls && s.last > worst.last) {
			worst = s
		}
	}
	if worst.calls == 0 {
		return Finding{}
	}
	span := &r.Spans[worst.last]
	finding := Finding{
		Score: min(0.3+0.1*float64(worst.calls), 0.95), Span: worst.last, Excerpt: sentenceAt(span.Input, 0), Kind: "repeated_call", Tool: span.Tool,
		Reason: fmt.Sprintf("a tool was called %d times with the same arguments and the same outcome", worst.calls),
	}
	return r.onCoveredSpan(finding, covers)
}

// onCoveredSpan moves a finding to its span's parent, if only that is covered.
func (r *TraceView) onCoveredSpan(finding Finding, covers func(*trace.Span) bool) Finding {
	if span := &r.Spans[finding.Span]; !covers(span) {
		finding.Span = span.ParentIndex
	}
	return finding
}

// spanOrParentCovered reports whether a span or its parent is covered.
func (r *TraceView) spanOrParentCovered(span *trace.Span, covers func(*trace.Span) bool) bool {
	return covers(span) || span.ParentIndex >= 0 && covers(&r.Spans[span.ParentIndex])
}

// canonicalJSON spells short JSON arguments one way, whatever their spacing and key order.
func canonicalJSON(arguments string) string {
	if len(arguments) > 1024 || !strings.HasPrefix(arguments, "{") || !gjson.Valid(arguments) {
		return arguments
	}
	return gjson.Get(arguments, `@pretty:{"sortKeys":true,"indent":""}|@ugly`).Raw
}
