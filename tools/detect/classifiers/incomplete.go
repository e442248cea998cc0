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
	unrunToolCall    = reason{"tool_not_run", "the run stops on the model's request for a tool, which was never run"}
	stoppedOnFailure = reason{"after_failed_tool", "the run stops straight after a tool call that failed"}
)

// classifyIncompleteAnswer flags a run that stops before its work is done: with an empty answer,
// on a promise to act, or straight after a failed tool call. A run that waits for the user or for
// the client is not incomplete.
func classifyIncompleteAnswer(r *TraceView, covers func(*trace.Span) bool) Finding {
	if r.Root < 0 || r.RootCount == 0 || r.Spans[r.Root].Failed {
		return Finding{}
	}
	finding := r.findEarlyStop(covers)
	if finding.Score == 0 || !r.spanOrParentCovered(&r.Spans[finding.Span], covers) {
		return Finding{}
	}
	return r.onCoveredSpan(finding, covers)
}

// findEarlyStop judges a run by its last steps and its answer.
func (r *TraceView) findEarlyStop(covers func(*trace.Span) bool) Finding {
	lastCall, lastTool, paused := r.lastSteps()
	if paused {
		return Finding{}
	}
	answers := r.answers(covers)
	answer := answers[1]
	if isBlank(answer.text) {
		answer = answers[0]
	}
	switch {
	case lastCall > lastTool && r.asksForTool(lastCall):
		return r.findStepLimit(lastCall, lastTool)
	case lastTool >= 0 && r.stopsOnFailure(lastTool):
		finding := utterance{lastTool, r.Spans[lastTool].Error}.finding(0.6, stoppedOnFailure, 0)
		finding.Tool = r.Spans[lastTool].Tool
		return finding
	case lastTool > lastCall && lastCall >= 0:
		return Finding{} // The tool's result ends the run, or the rest of it was not recorded.
	case r.Spans[r.Root].Kind == trace.Agent && isToolCallText(r.Spans[r.Root].Output) && lastCall >= 0:
		return utterance{lastCall, r.Spans[r.Root].Output}.finding(0.7, unrunToolCall, 0)
	case isBlank(answer.text):
		return r.findEmptyAnswer(lastCall)
	}
	if score, at := scorePromise(answer.text); score > 0 {
		return answer.finding(score, unkeptPromise, at)
	}
	return Finding{}
}

// toolCallStarts are how open models begin a tool call that their server failed to parse.
var toolCallStarts = []string{"<tool_call>", "<function=", "<|python_tag|>", "[TOOL_CALLS]", `{"type": "function", "name"`, `["{\"type\": \"function\"`}

// isToolCallText reports whether an answer is a tool call written out as text.
func isToolCallText(answer string) bool {
	return slices.ContainsFunc(toolCallStarts, func(start string) bool { return strings.HasPrefix(answer, start) })
}

// minStepLimit is the lowest limit on model calls that agent frameworks have by default.
const minStepLimit = 10

// findStepLimit flags a long run that has no answer and ends on a request for a tool, as one does
// that meets its framework's limit on steps. After a short run, the client runs the tool.
func (r *TraceView) findStepLimit(lastCall, lastTool int) Finding {
	if r.LLMCalls < minStepLimit || lastTool < 0 || r.Spans[r.Root].Output != "" {
		return Finding{}
	}
	return utterance{span: lastCall}.finding(0.6, unrunToolCall, 0)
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
	return slices.ContainsFunc(replyOf(&r.Spans[spanIndex]), func(m trace.Message) bool { return len(m.ToolCalls) > 0 }) ||
		endingOf(&r.Spans[spanIndex]) == endedForTools
}

// stopsOnFailure reports whether the last tool call's span failed, for a reason other than that it
// found nothing, and at most one model call follows it.
func (r *TraceView) stopsOnFailure(lastTool int) bool {
	span := &r.Spans[lastTool]
	if !span.Failed || r.Input == "" || toolresult.FoundNothing(span.Tool, span.Input, span.Error) {
		return false
	}
	laterCalls := 0
	for i := lastTool + 1; i < len(r.Spans); i++ {
		if r.Spans[i].ModelCall && r.Spans[i].Start >= span.End {
			laterCalls++
		}
	}
	return laterCalls <= 1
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
	out := replyOf(&r.Spans[spanIndex])
	return len(out) == 0 || isBlank(out[len(out)-1].Text) && len(out[len(out)-1].ToolCalls) == 0
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
