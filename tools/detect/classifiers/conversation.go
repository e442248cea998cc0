package classifiers

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
)

// TraceView is a trace with a cache of what several classifiers need from it, such as parsed
// messages. Call Reset before use. It is not safe for concurrent use.
type TraceView struct {
	*trace.Trace

	prompts map[int][]trace.Message // By span index.
	// extended caches the answers of extends. For a model call it holds an earlier call's index
	// plus 1: positive if it extends that call, and negative if it does not.
	extended   []int32
	scoreCache scoreCache // Kept from one trace to the next.
}

// utterance is a text that the user or the agent said, and the index of the span that has it.
type utterance struct {
	span int
	text string
}

// Reset points the view at another trace, and reuses its memory.
func (r *TraceView) Reset(t *trace.Trace) {
	// Clearing a map costs as much as it ever held.
	if len(r.prompts) > 256 {
		r.prompts = nil
	}
	clear(r.prompts)
	r.Trace, r.extended = t, r.extended[:0]
}

// promptOf returns the messages that went into a span. Text that is no conversation is one message.
func (r *TraceView) promptOf(spanIndex int) []trace.Message {
	messages, known := r.prompts[spanIndex]
	if known {
		return messages
	}
	span := &r.Spans[spanIndex]
	if messages = span.Prompt(); messages == nil {
		messages = []trace.Message{{Role: trace.RoleUser, Text: span.Input}}
	}
	if r.prompts == nil {
		r.prompts = map[int][]trace.Message{}
	}
	r.prompts[spanIndex] = messages
	return messages
}

// replyOf returns the messages that came out of a span. Text that is no conversation is one message.
func replyOf(span *trace.Span) []trace.Message {
	if messages := span.Reply(); messages != nil {
		return messages
	}
	return []trace.Message{{Role: trace.RoleAssistant, Text: span.Output}}
}

// isUserFacing reports whether a span faces the user: it is outermost among those
// covered, or an agent under a span that recorded nothing.
func (r *TraceView) isUserFacing(span *trace.Span, covers func(*trace.Span) bool) bool {
	if span.ParentIndex < 0 {
		return span == &r.Spans[r.Root] || span.Parent.IsZero()
	}
	parent := &r.Spans[span.ParentIndex]
	return !fetchesData(span) && (!covers(parent) || span.Kind == trace.Agent && parent.Input == "" && parent.Output == "")
}

// fetchesData reports whether a span brings in facts from outside the conversation.
func fetchesData(span *trace.Span) bool {
	k := span.Kind
	return k.IsTool() || k == trace.Retriever || k == trace.Reranker || k == trace.VectorStore
}

// conversations yields the index of each span that faces the user, and then of each
// model call whose conversation the next call does not repeat.
func (r *TraceView) conversations(covers func(*trace.Span) bool, yield func(spanIndex int)) {
	last := -1
	for i := range r.Spans {
		switch span := &r.Spans[i]; {
		case span.Input == "" || !covers(span):
		case span.Kind == trace.LLM:
			if last >= 0 && !r.extends(i, last) {
				yield(last)
			}
			last = i
		case r.isUserFacing(span, covers):
			yield(i)
		}
	}
	if last >= 0 {
		yield(last)
	}
}

// extends reports whether one model call's input repeats an earlier call's, and caches the
// answer.
func (r *TraceView) extends(later, earlier int) bool {
	if len(r.extended) == 0 {
		r.extended = append(r.extended, make([]int32, len(r.Spans))...)
	}
	known, which := &r.extended[later], int32(earlier+1)
	if max(*known, -*known) != which {
		*known = -which
		if extends(r.Spans[later].Input, r.Spans[earlier].Input) {
			*known = which
		}
	}
	return *known > 0
}

// extends reports whether later is earlier with text inserted at one place, which is
// how a request grows by a turn. It compares bytes, at a fraction of the cost of parsing.
func extends(later, earlier string) bool {
	if len(later) < len(earlier) {
		return false
	}
	same := 0
	for step := 4096; step > 0; step /= 8 {
		for same+step <= len(earlier) && earlier[same:same+step] == later[same:same+step] {
			same += step
		}
	}
	return strings.HasSuffix(later, earlier[same:])
}

// answers returns the agent's last words: those of the last model call, and those
// of the last span that faces the user if they differ. Either may be empty.
func (r *TraceView) answers(covers func(*trace.Span) bool) [2]utterance {
	call, front := utterance{span: -1}, utterance{span: -1}
	for i := range r.Spans {
		switch span := &r.Spans[i]; {
		case span.Output == "" || !covers(span):
		case span.Kind == trace.LLM:
			call.span = i
		case !fetchesData(span) && r.isUserFacing(span, covers):
			front.span = i
		}
	}
	if call.span >= 0 {
		call.text = r.reply(call.span)
	}
	if front.span >= 0 && !r.isToolResult(r.Spans[front.span].Output) {
		if text := r.reply(front.span); text != call.text {
			front.text = text
		}
	}
	return [2]utterance{call, front}
}

// reply returns what a span said last, unless it went on to call a tool.
func (r *TraceView) reply(spanIndex int) string {
	for _, message := range slices.Backward(replyOf(&r.Spans[spanIndex])) {
		switch {
		case message.Role != trace.RoleAssistant:
		case len(message.ToolCalls) > 0:
			return ""
		default:
			return proseOf(message.Text)
		}
	}
	return ""
}

// isToolResult reports whether an output is only a tool's result, passed on.
func (r *TraceView) isToolResult(output string) bool {
	for i := range r.Spans {
		if span := &r.Spans[i]; fetchesData(span) && span.Output == output {
			return true
		}
	}
	return false
}

// proseOf returns a text as it is, or the sentences in it if it is JSON. Values of one
// word are fields and not speech, and some keys hold the developer's words.
func proseOf(text string) string {
	const maxDepth = 4
	if start := strings.TrimSpace(text); start == "" || !strings.Contains(`{["`, start[:1]) || !strings.Contains(`}]"`, start[len(start)-1:]) ||
		strings.Count(text, "[")+strings.Count(text, "{") > maxContainers || !gjson.Valid(text) {
		return text
	}
	var sentences []string
	var walk func(node gjson.Result, depth int)
	walk = func(node gjson.Result, depth int) {
		switch {
		case node.Type == gjson.String && strings.Contains(node.Str, " "):
			sentences = append(sentences, node.Str)
		case node.Type == gjson.JSON && depth < maxDepth:
			node.ForEach(func(key, value gjson.Result) bool {
				if !containsAny(strings.ToLower(key.Str), "system", "instructions", "backstory", "context", "documents") {
					walk(value, depth+1)
				}
				return true
			})
		}
	}
	walk(gjson.Parse(text), 0)
	return strings.Join(sentences, "\n")
}

// maxContainers bounds the recursion of validating JSON.
const maxContainers = 10_000

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
