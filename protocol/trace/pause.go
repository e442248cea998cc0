package trace

import (
	"slices"
	"strings"
	"unicode"
)

// pauseClasses are the exceptions by which frameworks pause a run or hand it to
// another agent.
var pauseClasses = []string{
	"GraphInterrupt", "NodeInterrupt", "ParentCommand", "GraphBubbleUp", "GraphDelegate", "GraphDrained", // LangGraph
	"GraphInterruptException",          // LangGraph4j
	"ApprovalRequired", "CallDeferred", // Pydantic AI
	"WaitingForEvent",                       // LlamaIndex
	"InterruptException",                    // Strands
	"HumanFeedbackPending",                  // CrewAI
	"ToolInterruptError", "GenkitInterrupt", // Genkit
	"NodeInterruptedError",                                // Google ADK
	"BreakpointException",                                 // Haystack
	"MiddlewareTermination", "UserInputRequiredException", // Microsoft Agent Framework
	"StopAgentRun",                        // Agno
	"StopResponse",                        // LiveKit
	"WorkflowSuspension",                  // Vercel Workflow
	"ContinueAsNew", "ContinueAsNewError", // Temporal
}

// pauseMessages are how the text of a pause starts where its class is not sent.
var pauseMessages = []string{
	"Command(", "Interrupt(value=", "(Interrupt(value=", "[Interrupt(value=", // LangGraph
	"Waiting for event <class ",   // LlamaIndex
	"Multiple handoffs requested", // The OpenAI Agents SDK, which then follows the first.
}

// Paused reports whether the span ended with an exception that pauses the run or hands it off.
func (s *Span) Paused() bool { return s.paused }

// isPause reports whether a span's exception and error text mean a pause or a
// hand-off. Text that starts with the name of another error is a failure.
func isPause(e exception, text string) bool {
	if class := leadingClass(text); strings.HasSuffix(class, "Error") && class != "Error" && !isPauseClass(class) {
		return false
	}
	return isPauseClass(leadingClass(e.class)) || describesPause(text) || describesPause(e.message)
}

func isPauseClass(class string) bool { return slices.Contains(pauseClasses, class) }

// describesPause reports whether an error's text or stack trace is that of a pause.
func describesPause(text string) bool {
	if isPauseClass(leadingClass(text)) || slices.ContainsFunc(pauseMessages, func(start string) bool { return strings.HasPrefix(text, start) }) {
		return true
	}
	if strings.HasPrefix(text, "Traceback ") { // Python's ends with the exception.
		text = strings.TrimSpace(text)
		return isPauseClass(leadingClass(text[strings.LastIndexByte(text, '\n')+1:]))
	}
	// LangChain.js sends the interrupts as JSON, a blank line, and the stack.
	_, stack, _ := strings.Cut(text, "\n\n")
	return strings.HasPrefix(text, "[") && isPauseClass(leadingClass(stack))
}

// leadingClass returns the class, without its module, in a text of the form
// "Class", "Class: message" or "Class(arguments)". Other text gives "".
func leadingClass(text string) string {
	end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !isDigit(r) && r != '_' && r != '.' })
	if end >= 0 {
		if !strings.ContainsRune(":([\n", rune(text[end])) {
			return ""
		}
		text = text[:end]
	}
	return text[strings.LastIndexByte(text, '.')+1:]
}

// clearPauses clears Failed on the spans that paused, and on each ancestor that
// the pause passed through: one that has no failed descendant, and gives no
// reason but the pause's. order has parents first.
func (t *Trace) clearPauses(order []int) {
	if !slices.ContainsFunc(order, func(i int) bool { return t.Spans[i].paused }) {
		return
	}
	type descendants struct {
		text, message  string // The error text and the exception's message of one that paused.
		paused, failed bool
	}
	below := make([]descendants, len(t.Spans))
	for _, i := range slices.Backward(order) {
		span, own := &t.Spans[i], below[i]
		switch {
		case span.paused:
			own.text, own.message, own.paused = span.Error, span.exception().message, true
			span.Failed, span.Error = false, ""
		case span.Failed && own.paused && !own.failed && (span.Error == "" || span.Error == own.text || span.Error == own.message):
			span.Failed, span.Error = false, ""
		}
		if span.ParentIndex >= 0 {
			parent := &below[span.ParentIndex]
			parent.failed = parent.failed || own.failed || span.Failed
			if own.paused {
				parent.text, parent.message, parent.paused = own.text, own.message, true
			}
		}
	}
}
