package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// payloadPrefixes start the keys of content that no convention reads: the definitions of tools,
// templates, vectors and copies of the conversation.
var payloadPrefixes = strings.Fields(`llm.tools. llm.request.functions. neatlogs.llm.tools. gen_ai.tool.definitions gen_ai.tool.description
	gen_ai.tool.json_schema ai.prompt.tools tool.description tool.parameters tool.json_schema llm.prompt_template.template
	llm.prompt_template.variables embedding.embeddings. ai.embedding reranker.input_documents. pydantic_ai.all_messages
	all_messages_events logfire.json_schema exception.stacktrace`)

// IsPayloadKey reports whether an attribute holds content, such as an input, a message, a
// document or a tool's schema, and not a label or a figure that describes the span.
func IsPayloadKey(key string) bool {
	isContent := func(r rule) bool {
		switch r.field {
		case fieldInput, fieldOutput, fieldSystem, fieldToolCallsJSON, fieldEvents, fieldResponse:
			return r.member == "" && r.span == ""
		}
		return false
	}
	return listRule(key) != nil || slices.ContainsFunc(keyRules[key], isContent) ||
		slices.ContainsFunc(payloadPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Arguments returns the JSON object that a tool was called with. The result does not exist
// unless the span is a ToolCall whose input is such an object.
func (s *Span) Arguments() gjson.Result {
	if !s.ToolCall {
		return gjson.Result{}
	}
	text := strings.TrimSpace(s.Input)
	if strings.HasPrefix(text, `"{`) { // Encoded twice.
		text = gjson.Parse(text).Str
	}
	if !strings.HasPrefix(text, "{") {
		return gjson.Result{}
	}
	return gjson.Parse(DictAsJSON(text))
}
