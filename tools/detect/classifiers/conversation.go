package classifiers

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
)

// Reading is a trace as classifiers see it. What several of them need is worked out
// once, on first use. It is not safe for concurrent use.
type Reading struct {
	*trace.Trace

	exchanges map[int]exchange // By the place of the span.
	// extended has, for a model call, an earlier one's place plus 1: positive if it
	// extends that call, and negative if it does not.
	extended []int32
	ratings  ratings // These outlast the trace.
}

type exchange struct{ in, out []trace.Message }

// A remark is something that the user or the agent said, and the span that has it.
type remark struct {
	span int
	text string
}

// Reset starts on another trace, keeping the memory.
func (r *Reading) Reset(t *trace.Trace) {
	// Clearing a map costs as much as it ever held.
	if len(r.exchanges) > 256 {
		r.exchanges = nil
	}
	clear(r.exchanges)
	r.Trace, r.extended = t, r.extended[:0]
}

// exchange returns a span's messages. Text that is no conversation is one message.
func (r *Reading) exchange(place int) exchange {
	e, known := r.exchanges[place]
	if known {
		return e
	}
	span := &r.Spans[place]
	if e.in, e.out = span.Messages(); e.in == nil {
		e.in = []trace.Message{{Role: trace.RoleUser, Text: span.Input}}
	}
	if e.out == nil {
		e.out = []trace.Message{{Role: trace.RoleAssistant, Text: span.Output}}
	}
	if r.exchanges == nil {
		r.exchanges = map[int]exchange{}
	}
	r.exchanges[place] = e
	return e
}

// fronts reports whether a span faces the user: it is outermost among those
// covered, or an agent under a span that recorded nothing.
func (r *Reading) fronts(span *trace.Span, covers func(*trace.Span) bool) bool {
	if span.ParentIndex < 0 {
		return span == &r.Spans[r.Root] || span.Parent.IsZero()
	}
	parent := &r.Spans[span.ParentIndex]
	return !fetches(span) && (!covers(parent) || span.Kind == trace.Agent && parent.Input == "" && parent.Output == "")
}

// fetches reports whether a span brings in facts from outside the conversation.
func fetches(span *trace.Span) bool {
	k := span.Kind
	return k.IsTool() || k == trace.Retriever || k == trace.Reranker || k == trace.VectorStore
}

// conversations yields the place of each span that faces the user, and then of each
// model call whose conversation the next call does not repeat.
func (r *Reading) conversations(covers func(*trace.Span) bool, yield func(place int)) {
	last := -1
	for i := range r.Spans {
		switch span := &r.Spans[i]; {
		case span.Input == "" || !covers(span):
		case span.Kind == trace.LLM:
			if last >= 0 && !r.extends(i, last) {
				yield(last)
			}
			last = i
		case r.fronts(span, covers):
			yield(i)
		}
	}
	if last >= 0 {
		yield(last)
	}
}

func (r *Reading) extends(later, earlier int) bool {
	if len(r.extended) == 0 {
		r.extended = append(r.extended, make([]int32, len(r.Spans))...)
	}
	known, which := &r.extended[later], int32(earlier+1)
	if max(*known, -*known) != which {
		if *known = -which; extends(r.Spans[later].Input, r.Spans[earlier].Input) {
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
func (r *Reading) answers(covers func(*trace.Span) bool) [2]remark {
	call, front := remark{span: -1}, remark{span: -1}
	for i := range r.Spans {
		switch span := &r.Spans[i]; {
		case span.Output == "" || !covers(span):
		case span.Kind == trace.LLM:
			call.span = i
		case !fetches(span) && r.fronts(span, covers):
			front.span = i
		}
	}
	if call.span >= 0 {
		call.text = r.reply(call.span)
	}
	if front.span >= 0 && !r.relays(r.Spans[front.span].Output) {
		if text := r.reply(front.span); text != call.text {
			front.text = text
		}
	}
	return [2]remark{call, front}
}

// reply returns what a span said last, unless it went on to call a tool.
func (r *Reading) reply(place int) string {
	for _, message := range slices.Backward(r.exchange(place).out) {
		switch {
		case message.Role != trace.RoleAssistant:
		case len(message.ToolCalls) > 0:
			return ""
		default:
			return prose(message.Text)
		}
	}
	return ""
}

// relays reports whether an output is only a tool's result, passed on.
func (r *Reading) relays(output string) bool {
	for i := range r.Spans {
		if span := &r.Spans[i]; fetches(span) && span.Output == output {
			return true
		}
	}
	return false
}

// prose returns a text as it is, or the sentences in it if it is JSON. Values of one
// word are fields and not speech, and some keys hold the developer's words.
func prose(text string) string {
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
