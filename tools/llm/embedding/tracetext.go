package embedding

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
)

// The bytes that each section of a trace's text may take.
const (
	requestBytes = 800
	errorBytes   = 400
	answerBytes  = 600
	stepBytes    = 400
	// itemBytes keeps one error or step from filling its section.
	itemBytes = 200
	// leastBytes is the least room that is worth filling.
	leastBytes = 16
	// maxDepth bounds the passes over nested JSON.
	maxDepth = 8
)

// TextOf returns the text to embed for a trace, which is what tells it apart from others: the
// request, the errors and the answer, and its steps where one of those is missing. The system
// prompt is left out, since every trace of an agent has the same.
func TextOf(t *trace.Trace) string {
	var in, out []trace.Message
	if t.Root >= 0 {
		in, out = t.Spans[t.Root].Messages()
	}
	e := textBuilder{text: make([]byte, 0, 1<<10)}
	asked := e.section(requestBytes, func() { e.request(t, in) })
	e.section(errorBytes, func() {
		for n := 0; n < len(t.Spans) && !e.full(); n++ {
			e.add(truncateMiddle(t.Spans[n].Error, itemBytes))
		}
	})
	answered := e.section(answerBytes, func() { e.payload(t.Output, out, trace.RoleAssistant) })
	if !asked || !answered {
		e.section(stepBytes, func() { e.steps(t, !asked && !answered) })
	}
	return string(bytes.TrimSpace(e.text))
}

// textBuilder collects distinct texts, one after another, up to a limit.
type textBuilder struct {
	text  []byte
	limit int
}

func (e *textBuilder) full() bool { return e.limit-len(e.text) < leastBytes }

// section calls fill with a limit of room more bytes, and reports whether it added any.
func (e *textBuilder) section(room int, fill func()) bool {
	start := len(e.text)
	e.limit = start + room
	fill()
	return len(e.text) > start
}

func (e *textBuilder) add(text string) {
	text = strings.TrimSpace(text)
	if text == "" || e.full() {
		return
	}
	start := len(e.text)
	e.text = append(append(e.text, truncateMiddle(text, e.limit-start-1)...), '\n')
	if bytes.Contains(e.text[:start], e.text[start:]) {
		e.text = e.text[:start]
	}
}

// request adds what the user asked. It falls back on the first model call, for a root that was
// given only ids.
func (e *textBuilder) request(t *trace.Trace, in []trace.Message) {
	e.payload(t.Input, in, trace.RoleUser)
	if bytes.ContainsRune(e.text, ' ') {
		return
	}
	for n := range t.Spans {
		if span := &t.Spans[n]; span.Kind == trace.LLM {
			e.turns(span.Prompt(), trace.RoleUser)
			return
		}
	}
}

// payload adds an input or an output: one role's turns of its messages, the
// strings of other JSON, or else the text itself.
func (e *textBuilder) payload(text string, messages []trace.Message, role string) {
	switch {
	case messages != nil:
		e.turns(messages, role)
	case isJSON(text):
		e.values(gjson.Parse(text), 0)
	default:
		e.add(withoutSystemPrompt(text))
	}
}

// isJSON reports whether a text is JSON. It accepts an object that its sender cut short.
func isJSON(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, `{"`) || text != "" && strings.IndexByte(`{["`, text[0]) >= 0 && gjson.Valid(text)
}

// turns adds the messages of one role, the latest first, because earlier traces of the session
// have the rest.
func (e *textBuilder) turns(messages []trace.Message, role string) {
	for _, message := range slices.Backward(messages) {
		if message.Role == role && !e.full() {
			e.add(withoutSystemPrompt(message.Text))
		}
	}
}

// values adds the strings in a JSON value, apart from system prompts.
func (e *textBuilder) values(node gjson.Result, depth int) {
	if node.Type == gjson.String {
		e.add(node.Str)
	} else if node.Type == gjson.JSON && depth < maxDepth {
		node.ForEach(func(key, value gjson.Result) bool {
			if !slices.Contains(systemKeys, key.Str) {
				e.values(value, depth+1)
			}
			return !e.full()
		})
	}
}

var systemKeys = []string{
	"system", "system_prompt", "systemPrompt", "system_message", "systemMessage",
	"system_instruction", "systemInstruction", "instructions", "backstory",
}

// printedChats are the ways in which Python programs print a conversation as text.
var printedChats = []struct{ system, user string }{
	{"System:", "\nHuman:"}, {"System:", "\nUser:"}, {"system:", "\nuser:"},
	{"'system'", "'user'"}, {"'system'", "'human'"}, {"SystemMessage(", "HumanMessage("},
}

func withoutSystemPrompt(text string) string {
	opening := truncateBytes(text, 64)
	for _, chat := range printedChats {
		if strings.Contains(opening, chat.system) {
			if _, rest, ok := strings.Cut(text, chat.user); ok {
				return rest
			}
		}
	}
	return text
}

// steps adds the tool calls, or with all set, every span.
func (e *textBuilder) steps(t *trace.Trace, all bool) {
	limit := e.limit
	for n := 0; n < len(t.Spans) && !e.full(); n++ {
		span := &t.Spans[n]
		if !all && !span.ToolCall {
			continue
		}
		e.limit = min(limit, len(e.text)+itemBytes)
		e.add(span.Tool)
		e.add(span.Name)
		if span.Kind != trace.LLM {
			in, out := span.Messages()
			e.payload(span.Input, in, trace.RoleUser)
			e.payload(span.Output, out, trace.RoleAssistant)
		}
		e.limit = limit
	}
}

// truncateMiddle shortens a text to size bytes by leaving out its middle: a question comes
// before or after the document that it is about, and a traceback ends with its cause.
func truncateMiddle(text string, size int) string {
	if len(text) <= size {
		return text
	}
	from := len(text) - size/3
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	start, end := truncateBytes(text, size-size/3-1), text[from:]
	// Half a word would count as a rare one.
	if at := strings.LastIndexByte(start, ' '); at > len(start)/2 {
		start = start[:at]
	}
	if at := strings.IndexByte(end, ' '); at < len(end)/2 {
		end = end[at+1:]
	}
	return start + " " + end
}

// truncateBytes returns the whole characters in the first size bytes of a text.
func truncateBytes(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}
