package trace

import (
	"cmp"
	"math"
	"slices"
)

// listPrefixes holds the key prefix of each list that a span sends as indexed attributes, or "".
type listPrefixes struct{ input, output, calls, documents string }

// rawTexts holds the texts that a span's input and output are made of, as they came.
type rawTexts struct{ input, output, system, calls, events string }

// interpret fills in what the span's own attributes and events say.
func (s *Span) interpret(f *fieldValues) {
	s.readCall(f)
	s.Code = Code{f.text(fieldFile), f.text(fieldFunction), int(min(max(f.number(fieldLine), 0), math.MaxInt32))}

	if s.Kind.IsTool() {
		s.Tool = f.toolName(s.Name)
	}
	s.readFailure(f)

	s.lists = listPrefixes{f.text(fieldInputMessages), f.text(fieldOutputMessages), f.text(fieldToolCallList), f.text(fieldDocuments)}
	s.raw = rawTexts{input: f.text(fieldInput), output: f.text(fieldOutput), events: f.text(fieldEvents)}
	if f.hasPriorityOver(fieldSystem, fieldInput) {
		s.raw.system = f.text(fieldSystem)
	}
	if f.hasPriorityOver(fieldToolCallsJSON, fieldOutput) {
		s.raw.calls = f.text(fieldToolCallsJSON)
	}
	s.raw.omitMedia()
	s.Input, s.Output = s.raw.input, s.raw.output
	if s.Input == "" || s.raw.system != "" {
		if listed := s.listedMessages(s.lists.input, fieldInputMessages); listed != nil {
			s.listedInput = new(slices.Clip(listed))
		}
		s.Input, s.inputRendered = s.render(s.inputMessages())
	}
	if s.Output == "" || s.raw.calls != "" || f.hasPriorityOver(fieldToolCallList, fieldOutput) {
		s.Output, s.outputRendered = s.render(s.outputMessages())
		s.Output = cmp.Or(s.Output, s.renderDocuments())
	}
}

// HasEmptyOutput reports whether the sender recorded the span's output as an empty text. Output
// alone does not tell that apart from an output that was not recorded.
func (s *Span) HasEmptyOutput() bool {
	return s.Output == "" && slices.ContainsFunc(s.Attrs, func(attr Attr) bool {
		return attr.Value.typ == TypeString && attr.Value.text == "" &&
			slices.ContainsFunc(keyRules[attr.Key], func(r rule) bool { return r.field == fieldOutput && r.member == "" && r.appliesTo(s.Name) })
	})
}

// render writes messages as JSON. A tool has no conversation, so the one event that
// carries its arguments or its result is shown as that text. rendered is false only then,
// when the text is the sender's own.
func (s *Span) render(messages []Message) (text string, rendered bool) {
	switch {
	case messages == nil:
		return "", true
	case s.Kind.IsTool() && s.lists == listPrefixes{} && len(messages) == 1 && messages[0].ToolCalls == nil:
		return messages[0].Text, false
	}
	return messagesJSON(messages), true
}

// Texts yields every searchable text of the span, none empty, some perhaps more
// than once. An input or output that was built from messages is yielded as its parts.
func (s *Span) Texts(yield func(string)) {
	each := func(texts ...string) {
		for _, text := range texts {
			if text != "" {
				yield(withoutMedia(text))
			}
		}
	}
	each(s.Error)
	for i := range s.Attrs {
		attr := &s.Attrs[i]
		// Of a listed message, every part but its role is searchable.
		if r := listRule(attr.Key); r != nil && partOf(r.field, afterIndex(attr.Key[len(r.key):])) > partRole {
			each(attr.Value.Text())
		}
	}
	each(s.raw.system, s.raw.input, s.raw.output, s.raw.calls, s.raw.events)
	eachSearchable := func(event string, attrs Attrs) {
		for i := range attrs {
			if isSearchable(event, attrs[i].Key) {
				each(attrs[i].Value.Text())
			}
		}
	}
	for i := range s.Events {
		eachSearchable(s.Events[i].Name, s.Events[i].Attrs)
	}
	for _, log := range s.Logs {
		each(log.Body.Text())
		eachSearchable(log.eventName(), log.Attrs)
	}
	each(s.Name, s.Tool, s.Model, s.Code.File, s.Code.Function)
}
