package classifiers

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/classifiers/toolresult"
)

var (
	emptyAnswer      = reason{"empty", "the answer is empty"}
	unkeptPromise    = reason{"promise", "the run stops on a promise to act"}
	stoppedOnFailure = reason{"after_failed_tool", "the run stops straight after a tool call that failed"}
)

// classifyIncompleteAnswer flags a run that stops before its work is done: with an empty answer,
// on a promise to act, or straight after a failed tool call. A run that waits for the user or for
// the client is not incomplete.
func classifyIncompleteAnswer(r *TraceView, covers func(*trace.Span) bool) Finding {
	if r.Root < 0 || r.RootCount == 0 || r.Spans[r.Root].Failed {
		return Finding{}
	}
	lastCall, lastTool, paused := r.lastSteps()
	// If no tool follows the model's request for one, the client runs it.
	if paused || lastCall > lastTool && r.asksForTool(lastCall) {
		return Finding{}
	}
	answers := r.answers(covers)
	answer := answers[1]
	if isBlank(answer.text) {
		answer = answers[0]
	}
	var finding Finding
	if lastTool >= 0 && r.failedForGood(lastTool) && !asksUser(answer.text) {
		finding = utterance{lastTool, r.Spans[lastTool].Error}.finding(0.6, stoppedOnFailure, 0)
		finding.Tool = r.Spans[lastTool].Tool
	} else if lastTool > lastCall && lastCall >= 0 {
		return Finding{} // The tool's result ends the run, or the rest of it was not recorded.
	} else if isBlank(answer.text) {
		finding = r.findEmptyAnswer(lastCall)
	} else if score, at := scorePromise(answer.text); score > 0 {
		finding = answer.finding(score, unkeptPromise, at)
	}
	if finding.Score == 0 || !r.spanOrParentCovered(&r.Spans[finding.Span], covers) {
		return Finding{}
	}
	return r.onCoveredSpan(finding, covers)
}

// lastSteps returns the indexes of the last model call and the last tool call, or -1, and whether
// the run paused after that model call began. A call that a tool makes is part of the tool.
func (r *TraceView) lastSteps() (call, tool int, paused bool) {
	call, tool = -1, -1
	for i := range r.Spans {
		span := &r.Spans[i]
		switch {
		case !span.ModelCall && !span.ToolCall, tool >= 0 && span.Start < r.Spans[tool].End && isWithin(r.Trace, i, tool):
		case span.ToolCall:
			tool = i
		default:
			call = i
		}
	}
	for i := range r.Spans {
		paused = paused || r.Spans[i].Paused() && (call < 0 || r.Spans[i].End >= r.Spans[call].Start)
	}
	return call, tool, paused
}

// asksForTool reports whether a model call ends in a request to run a tool.
func (r *TraceView) asksForTool(spanIndex int) bool {
	return slices.ContainsFunc(r.messagesOf(spanIndex).out, func(m trace.Message) bool { return len(m.ToolCalls) > 0 }) ||
		endingOf(&r.Spans[spanIndex]) == endedForTools
}

// failedForGood reports whether a tool call's span failed, for a reason other than that it found nothing.
func (r *TraceView) failedForGood(spanIndex int) bool {
	span := &r.Spans[spanIndex]
	return span.Failed && r.Input != "" && !toolresult.FoundNothing(span.Tool, span.Input, span.Error)
}

// maxEmptyTokens is the most output tokens that providers count for a message with nothing in it.
const maxEmptyTokens = 16

// findEmptyAnswer flags the last model call, or else the root, if its output was recorded and is empty.
func (r *TraceView) findEmptyAnswer(lastCall int) Finding {
	root, empty := &r.Spans[r.Root], r.Root
	rootIsEmpty := root.HasEmptyOutput() || root.Output != "" && r.saysNothing(r.Root)
	switch {
	case r.Input == "", root.Output != "" && !rootIsEmpty:
		return Finding{}
	case lastCall < 0:
		if !rootIsEmpty || root.Kind != trace.Agent {
			return Finding{}
		}
	default:
		call := &r.Spans[lastCall]
		recorded := call.HasEmptyOutput() || call.Output != ""
		// Tokens with no text are an output that was left out, such as a stream or an image.
		leftOut := call.Usage.Completion > maxEmptyTokens && (!rootIsEmpty || call == root)
		if call.Failed || !recorded || leftOut || !r.saysNothing(lastCall) {
			return Finding{}
		}
		empty = lastCall
	}
	return utterance{span: empty}.finding(0.8, emptyAnswer, 0)
}

// saysNothing reports whether a span's last output message has neither text nor a tool call.
func (r *TraceView) saysNothing(spanIndex int) bool {
	out := r.messagesOf(spanIndex).out
	return len(out) == 0 || isBlank(out[len(out)-1].Text) && len(out[len(out)-1].ToolCalls) == 0
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
