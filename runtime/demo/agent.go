package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/trace"
)

type message struct{ role, content string }

// model is an LLM with illustrative prices, in dollars for a million tokens.
type model struct {
	name, provider     string
	prompt, completion float64
}

var (
	gpt4o     = model{"gpt-4o", "openai", 2.5, 10}
	gpt4oMini = model{"gpt-4o-mini", "openai", 0.15, 0.6}
	sonnet    = model{"claude-sonnet-4-5", "anthropic", 3, 15}
	haiku     = model{"claude-haiku-4-5", "anthropic", 1, 5}
	opus      = model{"claude-opus-4-1", "anthropic", 15, 75}
	flash     = model{"gemini-2.5-flash", "google", 0.3, 2.5}
)

// agent simulates an LLM agent: it adds model and tool spans to a trace.
type agent struct {
	*traceBuilder

	model model
	code  trace.Code
	// extraPromptTokens counts the prompt tokens that the messages do not show, such as tool schemas.
	extraPromptTokens int
	// cachedTokens is how many of those the provider reads from its cache, at a tenth of the price.
	cachedTokens int
}

// agent returns an agent whose system prompt is instructions.
func (r *traceBuilder) agent(m model, code trace.Code, instructions string) *agent {
	r.addMessage("system", instructions)
	return &agent{traceBuilder: r, model: m, code: code, extraPromptTokens: r.between(300, 900)}
}

func (r *traceBuilder) addMessage(role, content string) {
	r.conversation = append(r.conversation, message{role, content})
}

func (r *traceBuilder) lastMessage(role string) string {
	for _, m := range slices.Backward(r.conversation) {
		if m.role == role {
			return m.content
		}
	}
	return ""
}

// request returns the span of a model call on the conversation so far, with no outcome yet.
func (a *agent) request() spanSpec {
	attrs := object{"llm.model_name": a.model.name, "llm.provider": a.model.provider}
	var messages []object
	for i, m := range a.conversation {
		attrs[fmt.Sprintf("llm.input_messages.%d.message.role", i)] = m.role
		attrs[fmt.Sprintf("llm.input_messages.%d.message.content", i)] = m.content
		messages = append(messages, object{"role": m.role, "content": m.content})
	}
	return spanSpec{kind: trace.LLM, name: a.code.Function, code: a.code, input: encode(object{"messages": messages}), attrs: attrs}
}

// respond returns the span of a successful model call. Its duration grows with its tokens.
func (a *agent) respond(output string) spanSpec {
	const bytesPerToken = 4
	s := a.request()
	prompt, completion := a.extraPromptTokens+len(s.input)/bytesPerToken, len(output)/bytesPerToken+a.between(4, 20)
	s.output = output
	s.duration = a.millis(250, 900) + time.Duration(completion)*a.millis(10, 25) + time.Duration(prompt)*450*time.Microsecond
	s.attrs["llm.output_messages.0.message.role"] = "assistant"
	s.attrs["llm.token_count.prompt"] = int64(prompt)
	s.attrs["llm.token_count.completion"] = int64(completion)
	s.attrs["llm.token_count.total"] = int64(prompt + completion)
	if a.cachedTokens > 0 {
		s.attrs["llm.token_count.prompt_details.cache_read"] = int64(a.cachedTokens)
	}
	billed := float64(prompt) - 0.9*float64(a.cachedTokens)
	s.attrs["llm.cost.total"] = (billed*a.model.prompt + float64(completion)*a.model.completion) / 1e6
	return s
}

// answer adds a model call that replies to the user.
func (a *agent) answer(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	s := a.respond(text)
	s.attrs["llm.output_messages.0.message.content"] = text
	a.addSpan(s)
	a.addMessage("assistant", text)
}

// useTool adds a model call that chooses a tool, and a successful call of it. The tool is
// named after its function.
func (a *agent) useTool(tool trace.Code, arguments, result object) {
	a.callTool(tool, arguments, spanSpec{output: encode(result), duration: a.millis(40, 700)})
}

// callTool adds a model call that chooses a tool, and a call of it with the given outcome.
func (a *agent) callTool(tool trace.Code, arguments object, outcome spanSpec) {
	decision := a.respond(encode(object{"tool": tool.Function, "arguments": arguments}))
	decision.attrs["llm.output_messages.0.message.tool_calls.0.tool_call.function.name"] = tool.Function
	decision.attrs["llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments"] = encode(arguments)
	a.addSpan(decision)

	outcome.kind, outcome.name, outcome.code = trace.Tool, tool.Function, tool
	outcome.input, outcome.attrs = encode(arguments), object{"tool.name": tool.Function}
	a.addSpan(outcome)
	a.addMessage("tool", outcome.output+outcome.failure)
}
