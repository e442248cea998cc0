package trace

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// The roles that mean the same in every convention. Others are kept as sent.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Message is one turn of a conversation with a model.
type Message struct {
	Role      string     `json:"role"`
	Text      string     `json:"content"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`

	// ownText is set if Text mixes results of tools with the author's words. It is the last of those words.
	ownText string
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Messages returns the conversation that the span was given, and its answer. On an LLM
// span, text that is not a conversation is one message. A call may parse them again, and
// the caller must not change them.
func (s *Span) Messages() (in, out []Message) { return s.inputMessages(), s.outputMessages() }

// Prompt returns the conversation that Messages does, without parsing the span's output.
func (s *Span) Prompt() []Message { return s.inputMessages() }

// Reply returns the answer that Messages does, without parsing the span's input.
func (s *Span) Reply() []Message { return s.outputMessages() }

// inputMessages returns the conversation that the span was given: from indexed
// attributes, or else its input text, or else its events. System instructions that were
// sent apart go first.
func (s *Span) inputMessages() []Message {
	var messages []Message
	if s.listedInput != nil {
		messages = *s.listedInput
	} else {
		messages = s.listedMessages(s.lists.input, fieldInputMessages)
	}
	if messages == nil {
		messages = s.messagesIn(s.raw.input, RoleUser, s.raw.system != "")
	}
	if messages == nil {
		messages = s.eventMessages(false)
	}
	if s.raw.system == "" {
		return messages
	}
	system := Message{Role: RoleSystem, Text: parseContent(s.raw.system, RoleSystem).Text}
	if slices.ContainsFunc(messages, func(m Message) bool { return m.Role == RoleSystem && m.Text == system.Text }) {
		return messages
	}
	return slices.Insert(messages, 0, system)
}

// outputMessages returns the span's answer: from indexed attributes, or else its output
// text, or else its events.
func (s *Span) outputMessages() []Message {
	messages := s.listedMessages(s.lists.output, fieldOutputMessages)
	if messages == nil {
		messages = s.messagesIn(s.raw.output, RoleAssistant, s.raw.calls != "" || s.lists.calls != "")
	}
	if messages == nil {
		messages = s.eventMessages(true)
	}
	return s.withCalls(messages)
}

// messagesIn reads the conversation in a text. Any other text is one message if
// it was a model's, or if it is joined by other parts of a conversation.
func (s *Span) messagesIn(text, role string, joined bool) []Message {
	messages := parseChat(text, role)
	if messages == nil && text != "" && (s.Kind == LLM || joined) {
		return []Message{parseContent(text, role)}
	}
	return messages
}

// withCalls adds to the answer the tool calls that are sent apart from it.
func (s *Span) withCalls(answer []Message) []Message {
	calls := parseContent(s.raw.calls, RoleAssistant).ToolCalls
	for _, message := range s.listedMessages(s.lists.calls, fieldToolCallList) {
		calls = append(calls, message.ToolCalls...)
	}
	if calls == nil {
		return answer
	}
	if answer == nil {
		answer = []Message{{Role: RoleAssistant}}
	}
	if last := &answer[len(answer)-1]; last.ToolCalls == nil {
		last.ToolCalls = calls
	}
	return answer
}

// listEntry is one attribute of a list: PREFIX.index.rest. If rest has an index
// too, as a message's tool calls do, that is inner.
type listEntry struct {
	index, inner int
	rest         string
	value        *Value
}

func compareEntries(a, b listEntry) int {
	return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.inner, b.inner))
}

var entryLists = sync.Pool{New: func() any { return new([]listEntry) }}

// eachListItem yields the entries of each item of a list, in the order of the indexes,
// which need not be dense.
func (s *Span) eachListItem(prefix string, yield func([]listEntry)) {
	if prefix == "" {
		return
	}
	pooled := entryLists.Get().(*[]listEntry)
	entries := (*pooled)[:0]
	for i := range s.Attrs {
		key, listed := strings.CutPrefix(s.Attrs[i].Key, prefix)
		if !listed {
			continue
		}
		if index, rest, ok := cutIndex(key); ok {
			e := listEntry{index: index, rest: rest, value: &s.Attrs[i].Value}
			if at := strings.IndexFunc(rest, isDigit); at >= 0 {
				e.inner, _, _ = cutIndex(rest[at:])
			}
			entries = append(entries, e)
		}
	}
	*pooled = entries
	if !slices.IsSortedFunc(entries, compareEntries) {
		slices.SortStableFunc(entries, compareEntries)
	}
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].index == entries[0].index {
			n++
		}
		yield(entries[:n])
		entries = entries[n:]
	}
	clear(*pooled)
	entryLists.Put(pooled)
}

// listedMessages returns the messages in the indexed attributes that have the prefix.
func (s *Span) listedMessages(prefix string, list field) (messages []Message) {
	role := RoleAssistant
	if list == fieldInputMessages {
		role = RoleUser
	}
	texts := make([]string, 0, 4)
	s.eachListItem(prefix, func(entries []listEntry) {
		message, lastCall := Message{Role: role}, -1
		call := func(e listEntry) *ToolCall {
			if e.inner != lastCall {
				message.ToolCalls, lastCall = append(message.ToolCalls, ToolCall{}), e.inner
			}
			return &message.ToolCalls[len(message.ToolCalls)-1]
		}
		texts = texts[:0]
		for _, e := range entries {
			switch partOf(list, e.rest) {
			case partRole:
				message.Role = roleNamed(e.value.Text(), role)
			case partText:
				texts = append(texts, contentText(e.value.Text()))
			case partCallName:
				call(e).Name = e.value.Text()
			case partCallArguments:
				call(e).Arguments = withoutMedia(e.value.Text())
			case partOther:
			}
		}
		message.Text = strings.Join(texts, "\n")
		messages = append(messages, message)
	})
	return messages
}

// roleNamed converts a convention's name for a role to ours. An empty name gives
// otherwise.
func roleNamed(name, otherwise string) string {
	name = strings.ToLower(name)
	switch name {
	case "":
		return otherwise
	case "human":
		return RoleUser
	case "ai", "model", "chatbot":
		return RoleAssistant
	case "developer":
		return RoleSystem
	case "function":
		return RoleTool
	}
	return name
}

// renderDocuments returns the span's retrieved documents as a JSON array, or "" if it
// has none.
func (s *Span) renderDocuments() string {
	var documents []map[string]any
	s.eachListItem(s.lists.documents, func(entries []listEntry) {
		document := map[string]any{}
		for _, e := range entries {
			document[strings.TrimPrefix(e.rest, "document.")] = e.value.Any()
		}
		documents = append(documents, document)
	})
	if documents == nil {
		return ""
	}
	return withoutMedia(jsonText(documents))
}
