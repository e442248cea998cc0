package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chatObject holds the members of one JSON object that matter for reading it as a
// message, a content block or a tool call, under any provider's names for them.
type chatObject struct {
	role, typ, name, text       string
	content, calls, arguments   gjson.Result
	system, wrapped, prompt, fn gjson.Result
	result, config              gjson.Result
	count                       int
	isCall                      bool // It has the id of a tool call.
	hasMedia                    bool // It has a member that holds media, as Gemini's and Bedrock's blocks do.
	hasPayload                  bool // It has a member in which media blocks keep their data or its type.
	hasPromptKey                bool // The prompt is under that very key.
}

// parseChatObject gathers the members of an object in one pass.
func parseChatObject(object gjson.Result) (m chatObject) {
	object.ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.Null {
			return true
		}
		m.count++
		m.hasPayload = m.hasPayload || isPayloadKey(key.Str)
		switch key.Str {
		case "role":
			m.role = value.Str
		case "type":
			m.typ = value.Str
		case "name", "toolName", "tool_name", "tool.name":
			m.name = value.Str
		case "thought": // Gemini's mark on a part of the text.
			if value.Type == gjson.True {
				m.typ = "reasoning"
			}
		case "toolCallId":
			m.isCall = true
		case "text":
			m.text = value.Str
		case "content", "parts":
			m.content = value
		case "tool_calls", "toolCalls":
			m.calls = value
		case "arguments", "args", "tool.args":
			m.arguments = value
		case "system", "instructions", "system_instruction", "systemInstruction":
			m.system = value
		case "inputs", "outputs":
			if !m.wrapped.Exists() {
				m.wrapped = value
			}
		case "messages", "message", "contents", "choices", "candidates", "generations", "kwargs", "data", "items", "replies":
			m.wrapped = value
		case "input", "output", "prompt":
			m.prompt, m.hasPromptKey = value, key.Str == "prompt"
		case "function", "function_call", "functionCall", "toolUse", "toolRequest", "tool_call":
			m.fn = value
		case "response", "result", "function_response", "functionResponse", "toolResult", "toolResponse", "tool_call_result":
			m.result = value
		case "config":
			m.config = value
		default:
			m.hasMedia = m.hasMedia || value.IsObject() && (isMediaType(key.Str) || key.Str == "resource" && value.Get("blob").Exists())
		}
		return true
	})
	return m
}

// declaredRole returns the role that an object declares. LangChain calls it a type.
func (m *chatObject) declaredRole() string {
	switch m.typ {
	case "human", "ai", RoleSystem, RoleTool:
		if m.content.Exists() {
			return cmp.Or(m.role, m.typ)
		}
	}
	return m.role
}

// call returns the tool call that an object is, if it is one.
func (m *chatObject) call() (ToolCall, bool) {
	if m.fn.IsObject() {
		fn := parseChatObject(m.fn)
		return ToolCall{fn.name, cmp.Or(fn.arguments.String(), fn.prompt.String())}, fn.name != ""
	}
	return ToolCall{m.name, cmp.Or(m.arguments.String(), m.prompt.String())},
		m.name != "" && (m.arguments.Exists() || m.isCall || m.typ == "tool_use" || m.typ == "tool-call" || m.typ == "tool_call") && !m.isResult()
}

// isBlock reports whether an object is a content block of a message, and not other JSON
// that a model may write.
func (m *chatObject) isBlock() bool {
	_, isCall := m.call()
	return isCall || m.isResult() || m.isMedia() || m.typ == "input_text" || m.typ == "text" || m.typ == "reasoning" || (m.text != "" && m.count == 1)
}

// isMedia reports whether an object is a block that holds an image, audio, video or a file.
func (m *chatObject) isMedia() bool {
	if m.text != "" {
		return false
	}
	return m.hasPayload && isMediaType(m.typ) || m.hasMedia && (m.count == 1 || m.typ != "" && m.count == 2)
}

// isResult reports whether an object is a block that holds a tool's result.
func (m *chatObject) isResult() bool {
	switch m.typ {
	case "tool_result", "tool-result", "tool_call_response":
		return true
	}
	return m.typ == "" && m.result.IsObject() && m.count == 1
}

// blockText returns the text of a block. Media and a model's reasoning have none.
func (m *chatObject) blockText() string {
	switch {
	case m.typ == "reasoning" || m.typ == "thinking" || m.typ == "blob" || m.isMedia():
		return ""
	case m.isResult() && m.typ == "":
		inner := parseChatObject(m.result)
		return inner.resultText()
	case m.isResult():
		return m.resultText()
	}
	return cmp.Or(m.text, m.content.String())
}

// resultText returns a tool's result, under whichever key it is.
func (m *chatObject) resultText() string {
	var texts []string
	for _, node := range []gjson.Result{m.result, m.content, m.prompt} {
		media := false
		if node.IsArray() {
			eachObject(node, func(block chatObject) {
				if block.isMedia() {
					media = true
				} else {
					texts = append(texts, block.text)
				}
			})
		}
		if (media || len(texts) > 0) && !slices.Contains(texts, "") {
			return strings.Join(texts, "\n")
		} else if node.Exists() {
			return node.String()
		}
	}
	return ""
}

// eachObject visits an object, or those of an array. A string is an object with text.
func eachObject(node gjson.Result, visit func(chatObject)) {
	one := func(_, item gjson.Result) bool {
		if item.IsObject() {
			visit(parseChatObject(item))
		} else if item.Type == gjson.String {
			visit(chatObject{text: item.Str})
		}
		return true
	}
	if node.IsArray() {
		node.ForEach(one)
	} else {
		one(node, node)
	}
}

// message converts the object to a Message, joining the texts of its content blocks.
func (m *chatObject) message(role string) Message {
	message := Message{Role: role}
	var texts, own []string // own is the last run of texts that are not results.
	hasResults, afterResult := false, false
	add := func(block chatObject) {
		if call, ok := block.call(); ok {
			message.ToolCalls = append(message.ToolCalls, call)
			return
		}
		text := block.blockText()
		switch {
		case text == "":
			return
		case block.isResult():
			hasResults, afterResult = true, true
		case afterResult:
			own, afterResult = append(own[:0], text), false
		default:
			own = append(own, text)
		}
		texts = append(texts, text)
	}
	for _, node := range []gjson.Result{m.content, m.calls, m.fn} {
		eachObject(node, add)
	}
	if hasResults {
		message.ownText = strings.Join(own, "\n")
		if own == nil {
			message.Role = RoleTool // Anthropic sends a tool's result as the user's turn.
		}
	}
	message.Text = cmp.Or(strings.Join(texts, "\n"), m.text)
	return message
}
