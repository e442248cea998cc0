package trace

import (
	"cmp"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/wire"
)

// agentEvent is the meaning of a log record from a coding agent: Claude Code, Codex or
// Gemini CLI.
type agentEvent uint8

const (
	otherEvent         agentEvent = iota
	promptEvent                   // The user submitted a prompt.
	modelRequestEvent             // A model call began.
	modelResponseEvent            // A model call ended, and has usage.
	modelErrorEvent               // A model call failed.
	modelDetailsEvent             // More about the model call that just ended.
	answerEvent                   // The text of a model's answer.
	toolResultEvent               // A tool call ended.
)

const (
	claudeCodePrefix = "claude_code."
	codexPrefix      = "codex."
	geminiCLIPrefix  = "gemini_cli."
	detailsEvent     = "gen_ai.client.inference.operation.details"
)

var agentEvents = map[string]agentEvent{
	"claude_code.user_prompt":        promptEvent,
	"claude_code.api_request_body":   modelRequestEvent,
	"claude_code.api_request":        modelResponseEvent,
	"claude_code.api_error":          modelErrorEvent,
	"claude_code.api_response_body":  answerEvent,
	"claude_code.assistant_response": answerEvent,
	"claude_code.tool_result":        toolResultEvent,

	"codex.user_prompt":    promptEvent,
	"codex.agent_response": answerEvent,
	"codex.tool_result":    toolResultEvent,

	"gemini_cli.user_prompt":  promptEvent,
	"gemini_cli.api_request":  modelRequestEvent,
	"gemini_cli.api_response": modelResponseEvent,
	"gemini_cli.api_error":    modelErrorEvent,
	"gemini_cli.tool_call":    toolResultEvent,
}

// The attributes in which the agents log each fact. The first that has a value wins.
var (
	promptKeys     = []string{"prompt", "prompt_text"}
	requestKeys    = []string{"request_text", "body"}
	answerKeys     = []string{"response", "response_text", "body"}
	argumentKeys   = []string{"tool_input", "arguments", "function_args", "tool_parameters"}
	resultKeys     = []string{"output", "tool_result", "tool_output"}
	toolNameKeys   = []string{"tool_name", "function_name", "gen_ai.tool.name"}
	toolCallIDKeys = []string{"tool_use_id", "call_id", "gen_ai.tool.call.id"}
	requestIDKeys  = []string{"request_id", "client_request_id"}
	errorKeys      = []string{"error", "error.message", "error_type", "error.type"}
	userKeys       = []string{"user.id", "user.email", "user.account_id"}
)

// firstText returns the first value among the keys that is neither empty nor the
// placeholder that an agent sends for content it was told not to log.
func firstText(attrs Attrs, keys []string) string {
	for _, key := range keys {
		if text := attrs.Text(key); text != "" && text != "<REDACTED>" && text != "[REDACTED]" {
			return text
		}
	}
	return ""
}

// agentEventName returns the log record's event name with the agent's prefix.
func (r *Record) agentEventName() string {
	name := r.Log.eventName()
	if name != "" && !strings.Contains(name, ".") && r.Source != nil && strings.HasPrefix(r.Source.Resource.Text("service.name"), "claude") {
		return claudeCodePrefix + name
	}
	return name
}

func isAgentEventName(name string) bool {
	return strings.HasPrefix(name, claudeCodePrefix) || strings.HasPrefix(name, codexPrefix) || strings.HasPrefix(name, geminiCLIPrefix)
}

// IsPrompt reports whether a log record is a coding agent's record of a user's prompt.
func (r *Record) IsPrompt() bool { return agentEvents[r.agentEventName()] == promptEvent }

// classifyAgentEvent returns the meaning of an event. Some names have several.
func classifyAgentEvent(name string, attrs Attrs) agentEvent {
	switch name {
	case "codex.api_request", "codex.websocket_request", "codex.sse_event", "codex.websocket_event":
		status, _ := attrs.Get("http.response.status_code")
		switch {
		case strings.HasSuffix(attrs.Text("endpoint"), "/models"):
			return otherEvent
		case attrs.Text("input_token_count") != "":
			return modelResponseEvent
		case firstText(attrs, errorKeys) != "" || status.Int() >= 400:
			return modelErrorEvent
		case strings.HasSuffix(name, "_request"):
			return modelRequestEvent
		}
	case detailsEvent:
		return modelDetailsEvent
	}
	return agentEvents[name]
}

// isAgentText reports whether an attribute of an agent's event is text that people search for.
func isAgentText(event, key string) bool {
	switch key {
	case "prompt", "response", "tool_input", "tool_parameters", "arguments", "function_args", "output", "error", "error.message":
		return isAgentEventName(event)
	}
	return false
}

// isMainAgent reports whether an event is from the conversation that the user sees,
// and not from a subagent or from a background request such as one for a title.
func isMainAgent(attrs Attrs) bool {
	source := cmp.Or(attrs.Text("query_source"), attrs.Text("agent.type"), attrs.Text("role"), "main")
	return source == "main" || source == "sdk" || strings.HasPrefix(source, "repl_main_thread")
}

// loggedUsage returns an event's token counts and cost, under the keys of the first
// convention. They are the provider's own, so they win over a span's partial copy.
func loggedUsage(attrs Attrs) Attrs {
	sum := func(keys ...string) Value {
		var total int64
		for _, key := range keys {
			value, _ := attrs.Get(key)
			if count, ok := tokenCount(value); ok {
				total += count.Int()
			}
		}
		return Int(total)
	}
	// Claude Code leaves the cache out of its input, and Gemini CLI its thoughts out of
	// its output. Codex includes both, and its tool_token_count is the total.
	prompt := sum("input_tokens", "cache_read_tokens", "cache_creation_tokens", "input_token_count")
	completion := sum("output_tokens", "output_token_count", "thoughts_token_count")
	if attrs.Text("total_token_count") != "" {
		prompt = sum("input_token_count", "tool_token_count")
	}
	var usage Attrs
	if total := prompt.Int() + completion.Int(); total > 0 {
		usage = Attrs{
			{"neatlogs.llm.token_count.prompt", prompt},
			{"neatlogs.llm.token_count.completion", completion},
			{"neatlogs.llm.token_count.total", Int(total)},
			{"neatlogs.llm.token_count.cache_read", sum("cache_read_tokens", "cached_token_count", "cached_content_token_count")},
			{"neatlogs.llm.token_count.cache_write", sum("cache_creation_tokens", "cache_write_token_count")},
		}
	}
	if cost, ok := attrs.Get("cost_usd"); ok {
		usage = append(usage, Attr{"neatlogs.llm.cost_usd", cost})
	}
	return usage
}

// loggedAnswer returns the answer in an event. An API's reply, which for Gemini CLI
// is the list of a stream's chunks, becomes one message.
func loggedAnswer(attrs Attrs) Message {
	text := firstText(attrs, answerKeys)
	answer := Message{Role: RoleAssistant, Text: text}
	if attrs.Text("response") != "" {
		return answer
	}
	if chunks := parseChat(text, RoleAssistant); chunks != nil {
		var joined strings.Builder
		for _, chunk := range chunks {
			joined.WriteString(chunk.Text)
			answer.ToolCalls = append(answer.ToolCalls, chunk.ToolCalls...)
		}
		answer.Text = joined.String()
	}
	return answer
}

// eventTime returns the record's time, or else that of its event.timestamp attribute, or else zero.
func (l *Log) eventTime() wire.Time {
	if l.Time == 0 {
		if at, err := time.Parse(time.RFC3339Nano, l.Attrs.Text("event.timestamp")); err == nil {
			return wire.Time(at.UnixNano())
		}
	}
	return l.Time
}
