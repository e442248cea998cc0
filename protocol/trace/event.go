package trace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	choiceEvent = "gen_ai.choice"
	// eventBody holds the body as JSON, where an event cannot have one of its own.
	eventBody = "gen_ai.event.content"
	// eventNameKey names the event that a log record or a JSON object stands for.
	eventNameKey = "event.name"
)

// eventRoles maps each GenAI message event to the role of its message.
var eventRoles = map[string]string{
	"gen_ai.system.message":    RoleSystem,
	"gen_ai.user.message":      RoleUser,
	"gen_ai.assistant.message": RoleAssistant,
	"gen_ai.tool.message":      RoleTool,
	choiceEvent:                RoleAssistant,
}

// carriesAttributes reports whether an event's attributes are read as its span's.
func carriesAttributes(event string) bool {
	return event == detailsEvent || event == "tool.output" || strings.HasPrefix(event, "gen_ai.content.")
}

// isSearchable reports whether an event's attribute is text that people look for.
func isSearchable(event, key string) bool {
	switch key {
	case exceptionMessage, exceptionType, exceptionStack:
		return true
	case "content", "message", "tool_calls", "tool.result", eventBody:
		return eventRoles[event] != ""
	}
	return isAgentText(event, key)
}

// ownEvents yields the span's events, and then those that were logged for it.
// A root only keeps the logs of a span that has not come, and does not read them.
func (s *Span) ownEvents(yield func(*Event) bool) {
	for i := range s.Events {
		if !yield(&s.Events[i]) {
			return
		}
	}
	for i := range s.logged {
		if logged := &s.logged[i]; (logged.span == s.ID || logged.span.IsZero()) && !yield(&logged.Event) {
			return
		}
	}
}

// eventMessages returns the messages in the span's events: the model's answers if
// answers is set, and otherwise its input.
func (s *Span) eventMessages(answers bool) (messages []Message) {
	wanted := func(event string) bool { return eventRoles[event] != "" && (event == choiceEvent) == answers }
	for event := range s.ownEvents {
		if wanted(event.Name) {
			body := event.Attrs.Text(eventBody)
			if body == "" {
				body = Map(event.Attrs).Text()
			}
			messages = append(messages, eventMessage(gjson.Parse(withoutMedia(body)), eventRoles[event.Name]))
		}
	}
	if messages != nil || s.raw.events == "" {
		return messages
	}
	for _, body := range gjson.Parse(s.raw.events).ForEach {
		if name := body.Get(gjson.Escape(eventNameKey)).Str; wanted(name) {
			messages = append(messages, eventMessage(body, eventRoles[name]))
		}
	}
	return messages
}

// eventMessage reads an event's body, which is a message or holds one. Span
// events cannot nest, so their members may be JSON inside text.
func eventMessage(body gjson.Result, role string) Message {
	m := parseChatObject(body)
	if inner := gjson.Parse(m.wrapped.String()); inner.IsObject() && (m.wrapped.IsObject() || inner.Get("role").Exists()) {
		calls := m.calls
		m = parseChatObject(inner)
		if !m.calls.Exists() {
			m.calls = calls
		}
	} else if m.wrapped.Exists() {
		m.content = m.wrapped
	}
	if m.calls.Type == gjson.String {
		m.calls = gjson.Parse(m.calls.Str)
	}
	role = roleNamed(m.role, role)
	message := m.message(role)
	if m.content.Type == gjson.String {
		content := parseContent(m.content.Str, role)
		content.ToolCalls = append(content.ToolCalls, message.ToolCalls...)
		return content
	}
	if message.ToolCalls == nil && !hasMediaBlock(m.content) {
		message.Text = cmp.Or(message.Text, m.content.String())
	}
	return message
}
