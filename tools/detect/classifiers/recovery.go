package classifiers

import (
	"slices"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers/toolresult"
)

const (
	// maxRetryDistance is how many spans after a failure its retry is looked for. It keeps the
	// work linear in a trace with many failures.
	maxRetryDistance = 256
	// maxFallbackDistance is how many working tool calls after a failure may be its fallback.
	maxFallbackDistance = 4
)

// Cured reports whether a later retry or fallback made up for a failed span, or for a failed span
// around it, and the run went on to its answer.
func Cured(t *trace.Trace, span int) bool {
	if t.Spans[t.Root].Failed {
		return false
	}
	for at := span; at >= 0; at = t.Spans[at].ParentIndex {
		if hasFailed(&t.Spans[at]) && madeUpFor(t, at) {
			return true
		}
	}
	return false
}

// failedTool returns the name of the last tool that failed with nothing to make up for it, or "".
func (r *TraceView) failedTool() string {
	if failed := r.lastUnrecoveredCall(hasFailed); failed >= 0 {
		return r.Spans[failed].Tool
	}
	return ""
}

// lastUnrecoveredCall returns the index of the last tool call that failed, as the function
// decides, and that nothing made up for. It returns -1 if there is none.
func (r *TraceView) lastUnrecoveredCall(failed func(*trace.Span) bool) int {
	for i := range slices.Backward(r.Spans) {
		if span := &r.Spans[i]; span.ToolCall && failed(span) && !madeUpFor(r.Trace, i) {
			return i
		}
	}
	return -1
}

// madeUpFor reports whether a later span did the job of one that failed.
func madeUpFor(t *trace.Trace, spanIndex int) bool {
	failed, workingCalls := &t.Spans[spanIndex], 0
	for i := spanIndex + 1; i < min(len(t.Spans), spanIndex+maxRetryDistance); i++ {
		later := &t.Spans[i]
		if later.Kind.IsTool() != failed.Kind.IsTool() || hasFailed(later) || later.Paused() || isWithin(t, i, spanIndex) {
			continue
		}
		if isRetry(failed, later) {
			return true
		}
		if later.ToolCall {
			workingCalls++
			if workingCalls <= maxFallbackDistance && isFallback(failed, later) {
				return true
			}
		}
	}
	return false
}

// isWithin reports whether a span descends from another.
func isWithin(t *trace.Trace, span, ancestor int) bool {
	const maxLevels = 32
	for range min(t.Spans[span].Depth-t.Spans[ancestor].Depth, maxLevels) {
		if span >= 0 {
			span = t.Spans[span].ParentIndex
		}
	}
	return span == ancestor
}

// isRetry reports whether a later span is another attempt at the same step. One that ran beside
// the failed span on other input is not.
func isRetry(failed, later *trace.Span) bool {
	switch {
	case later.Kind != failed.Kind && !later.Kind.IsTool(), later.Start < failed.End && later.Input != failed.Input:
		return false
	case failed.Kind.IsTool():
		return later.Tool == failed.Tool
	case failed.Kind == trace.LLM: // Another model may take over.
		return later.Name == failed.Name || later.ParentIndex == failed.ParentIndex || later.Input == failed.Input
	}
	return later.Name == failed.Name || later.Kind == trace.Retriever && later.Input == failed.Input
}

// isFallback reports whether a later call of another tool did the job of one that failed.
func isFallback(failed, later *trace.Span) bool {
	if later.Start < failed.End && later.Input != failed.Input || later.GivesAnswer() {
		return false
	}
	return toolresult.IsFallback(failed.Tool, failed.Input, later.Tool, later.Input)
}
