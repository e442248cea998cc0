package classifiers

import (
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers/toolresult"
)

// classifyToolError flags a tool whose result reports an error although its span does not, unless
// a retry or a fallback then works. How the answer is worded makes no difference.
func classifyToolError(r *TraceView, covers func(*trace.Span) bool) Finding {
	failed := r.lastUnrecoveredCall(func(span *trace.Span) bool {
		return !span.Failed && resultError(span) != "" && r.spanOrParentCovered(span, covers)
	})
	if failed < 0 {
		return Finding{}
	}
	span := &r.Spans[failed]
	finding := utterance{failed, resultError(span)}.finding(0.9, reason{"error_result", "a tool's result reports an error, and no retry or fallback made up for it"}, 0)
	finding.Tool = span.Tool
	return r.onCoveredSpan(finding, covers)
}

var resultErrors = trace.NewMemo[string]()

// resultError returns the error that a tool call's result reports, or "".
func resultError(span *trace.Span) string {
	if !span.ToolCall || span.Output == "" || span.GivesAnswer() {
		return ""
	}
	return resultErrors.Of(span, func() string { return toolresult.Error(span.Tool, span.Input, span.Output) })
}

// anyResultError reports whether any tool's result reports an error.
func (r *TraceView) anyResultError() bool {
	for i := range r.Spans {
		if resultError(&r.Spans[i]) != "" {
			return true
		}
	}
	return false
}

// hasFailed reports whether a span failed, by its status or by its result.
func hasFailed(span *trace.Span) bool { return span.Failed || resultError(span) != "" }
