package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Turn is a trace read as one exchange of a conversation.
type Turn struct {
	// User is the user's last message, and Assistant is the answer to it. Both are plain text,
	// without JSON wrappers or earlier turns. Structured data that wraps no text stays as it is.
	User, Assistant string
	// ToolCalls holds the outermost span of each tool call, in start order.
	ToolCalls []*Span
}

// finalAnswerTools are the tools through which frameworks have a model give its answer.
var finalAnswerTools = []string{"final_answer", "final_output", "final_result"}

// GivesAnswer reports whether the span calls a tool through which a model gives its answer.
func (s *Span) GivesAnswer() bool { return slices.Contains(finalAnswerTools, s.Tool) }

// Turn returns what the user asked in this trace, what the agent answered, and the tools
// that it called. Each call parses the messages again.
func (t *Trace) Turn() Turn {
	if t.Root < 0 {
		return Turn{}
	}
	calls := t.findConversationCalls()
	turn := Turn{User: t.userText(calls), Assistant: t.assistantText(calls)}
	for i := range t.Spans {
		if t.Spans[i].ToolCall {
			turn.ToolCalls = append(turn.ToolCalls, &t.Spans[i])
		}
	}
	return turn
}

// isAuxiliary reports whether spans of the kind serve the agent, and do not talk to the user.
func (k Kind) isAuxiliary() bool {
	return k.IsTool() || slices.Contains([]Kind{Retriever, Embedding, Reranker, VectorStore, Guardrail, Evaluator}, k)
}

// conversationCalls holds the model calls and the agents that may talk to the user, in start order.
type conversationCalls struct{ models, agents []*Span }

// findConversationCalls leaves out what a tool, a guardrail or the like runs, unless that is the root.
func (t *Trace) findConversationCalls() (calls conversationCalls) {
	auxiliary := make([]bool, len(t.Spans))
	for _, i := range parentsFirst(t.Spans) {
		span := &t.Spans[i]
		auxiliary[i] = i != t.Root && span.Kind.isAuxiliary() || span.ParentIndex >= 0 && auxiliary[span.ParentIndex]
	}
	for i := range t.Spans {
		switch span := &t.Spans[i]; {
		case auxiliary[i]:
		case span.Kind == LLM:
			calls.models = append(calls.models, span)
		case span.Kind == Agent:
			calls.agents = append(calls.agents, span)
		}
	}
	return calls
}

// userText finds the user's message. The spans around the first model call come before the call
// itself, outermost first, because its prompt may be a template that was filled with the message.
func (t *Trace) userText(calls conversationCalls) string {
	root := &t.Spans[t.Root]
	if root.Kind == LLM && t.Input != root.Input && !isStructured(t.Input) {
		return strings.TrimSpace(t.Input) // It may be a coding agent's prompt, which is only in its logs.
	}
	var enclosing []*Span
	if len(calls.models) > 0 {
		for i := calls.models[0].ParentIndex; i >= 0 && i != t.Root; i = t.Spans[i].ParentIndex {
			if t.Spans[i].Kind != HTTP {
				enclosing = append(enclosing, &t.Spans[i])
			}
		}
		slices.Reverse(enclosing)
	}
	for _, span := range slices.Concat([]*Span{root}, enclosing, calls.models, calls.agents) {
		if text := span.userText(); text != "" {
			return text
		}
	}
	return fallbackText(t.Input, RoleUser)
}

// assistantText finds the answer: the root's, or else that of the last model call or agent
// that gave one.
func (t *Trace) assistantText(calls conversationCalls) string {
	root := &t.Spans[t.Root]
	if root.Kind != LLM {
		if text := cmp.Or(root.assistantText(), answerWithin(root.Output, calls.models)); text != "" {
			return text
		}
	}
	for _, span := range slices.Backward(slices.Concat(calls.agents, calls.models)) {
		if text := span.assistantText(); text != "" {
			return text
		}
	}
	return fallbackText(t.Output, RoleAssistant)
}

// answerWithin returns the last answer of a model call that is a value in structured output.
func answerWithin(output string, models []*Span) string {
	values := stringsIn(output)
	if len(values) == 0 {
		return ""
	}
	for _, span := range slices.Backward(models) {
		if text := span.assistantText(); values[text] {
			return text
		}
	}
	return ""
}

// fallbackText returns a trace's input or output when no span has plain text. A conversation in
// which the role said nothing gives "".
func fallbackText(text, role string) string {
	if parseChat(text, role) != nil || parseContent(text, role).ToolCalls != nil {
		return ""
	}
	return strings.TrimSpace(text)
}

// userText returns the user's last message in the span's input, or "" if it has none.
func (s *Span) userText() string {
	messages := s.inputMessages()
	if text := lastUserText(messages); text != strings.TrimSpace(s.raw.input) && text != "" {
		return text
	}
	text := unwrap(s.raw.input, RoleUser)
	if text == "" && s.Kind == LLM {
		return lastUserText(messages)
	}
	return text
}

// assistantText returns the answer in the span's output, or "" if it has none.
func (s *Span) assistantText() string {
	if messages := s.outputMessages(); messages != nil {
		return lastAnswer(messages)
	}
	return unwrap(s.raw.output, RoleAssistant)
}

// lastUserText returns the text of the user's last message. A message that only carries the results of
// tools is not the user's.
func lastUserText(messages []Message) string {
	for i, message := range slices.Backward(messages) {
		role, text := message.authored()
		answersCall := i > 0 && messages[i-1].ToolCalls != nil
		if role == RoleUser && (text != "" || !answersCall) {
			return text
		}
	}
	return ""
}

// lastAnswer returns what the assistant said last. It looks no further back than the user's last
// message, since anything before that answers an earlier turn.
func lastAnswer(messages []Message) string {
	for _, message := range slices.Backward(messages) {
		role, text := message.authored()
		if role == RoleUser && text != "" {
			break
		}
		for _, call := range message.ToolCalls {
			if slices.Contains(finalAnswerTools, call.Name) {
				text = cmp.Or(gjson.Get(call.Arguments, "answer").Str, call.Arguments)
			}
		}
		if role == RoleAssistant && text != "" {
			return cmp.Or(unwrapFields(text), text)
		}
	}
	return ""
}

// authored returns who wrote a message, and their words without the results of tools. It also reads
// content blocks that a sender left as JSON in the message's text.
func (m *Message) authored() (role, text string) {
	content := parseContent(cmp.Or(m.ownText, m.Text), m.Role)
	return content.Role, strings.TrimSpace(cmp.Or(content.ownText, content.Text))
}
