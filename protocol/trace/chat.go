package trace

import (
	"strings"

	"github.com/tidwall/gjson"
)

// maxChatDepth bounds the search for messages, and so the passes over the text.
const maxChatDepth = 6

// parseChat reads the JSON in which model APIs and frameworks write requests and
// replies. It returns nil for any other text. role is for a message without one.
func parseChat(text, role string) []Message {
	text = strings.TrimSpace(text)
	if text == "" || (text[0] != '{' && text[0] != '[') {
		return nil
	}
	var found chat
	found.search(gjson.Parse(text), role, 0)
	return found
}

// parseContent reads the content of one message: an array of blocks, or else text.
func parseContent(text, role string) Message {
	if strings.HasPrefix(text, "[") && gjson.Get(text, "0").IsObject() {
		content, blocks := chatObject{content: gjson.Parse(text)}, true
		eachObject(content.content, func(m chatObject) { blocks = blocks && m.isBlock() })
		if blocks {
			return content.message(role)
		}
	}
	return Message{Role: role, Text: text}
}

// chat collects the messages that are found in a JSON value.
type chat []Message

// search appends the messages in a JSON value, looking through arrays and wrapper
// objects.
func (c *chat) search(node gjson.Result, role string, depth int) {
	switch {
	case depth > maxChatDepth:
	case node.IsArray():
		node.ForEach(func(_, item gjson.Result) bool {
			c.search(item, role, depth+1)
			return true
		})
	case node.IsObject():
		c.searchObject(parseChatObject(node), role, depth)
	}
}

// searchObject appends the message that an object is, or else those that it wraps.
func (c *chat) searchObject(m chatObject, role string, depth int) {
	switch {
	case m.declaredRole() != "":
		*c = append(*c, m.message(roleNamed(m.declaredRole(), role)))
	case m.typ == "function_call":
		call, _ := m.call()
		*c = append(*c, Message{Role: RoleAssistant, ToolCalls: []ToolCall{call}})
	case m.typ == "function_call_output":
		*c = append(*c, Message{Role: RoleTool, Text: m.prompt.String()})
	default:
		var inner chat
		for _, node := range []gjson.Result{m.wrapped, m.prompt, m.content} {
			if inner == nil {
				inner.search(node, role, depth+1)
			}
		}
		if m.config.IsObject() && !m.system.Exists() {
			m.system = parseChatObject(m.config).system
		}
		if inner == nil && m.prompt.Type == gjson.String && (m.hasPromptKey || m.system.Exists()) {
			inner = chat{{Role: role, Text: m.prompt.Str}}
		}
		if inner != nil && m.system.Exists() {
			system := chatObject{content: m.system}
			*c = append(*c, system.message(RoleSystem))
		}
		*c = append(*c, inner...)
	}
}
