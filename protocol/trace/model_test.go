package trace_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

func TestARealModelNameWinsOverAPlaceholder(t *testing.T) {
	for _, fields := range []attrs{
		{"gen_ai.response.model": "none", "gen_ai.request.model": "listed"},
		{model: "Unknown", "llm.invocation_parameters": `{"model":"listed"}`},
		{model: "undefined", "output.value": `{"model":"listed","choices":[],"usage":{}}`},
		{"llm.response.model_name": "listed", "llm.request.model_name": "alias", model: "alias"},
	} {
		fields[prompt] = 5
		s := assemble(root(fields)).Spans[0]
		equal(t, trace.Map(s.Attrs).Text(), []any{s.Kind, s.Model}, []any{trace.LLM, "listed"})
	}
	got := assemble(root(attrs{model: "none", prompt: 5}))
	equal(t, "nothing better", []any{got.Spans[0].Model, got.LLMCalls, got.UnpricedCalls}, []any{"none", 1, 1})
}

func TestAModelComesFromTheNearestAncestor(t *testing.T) {
	for name, c := range map[string]struct {
		between, call attrs
		want          string
	}{
		"through a plain span":  {nil, attrs{kind: "LLM"}, "listed"},
		"past a placeholder":    {attrs{kind: "LLM", model: "unknown"}, attrs{kind: "LLM", model: "none"}, "listed"},
		"the nearest":           {attrs{kind: "CHAIN", model: "near"}, attrs{kind: "LLM"}, "near"},
		"its own":               {nil, attrs{kind: "LLM", model: "own"}, "own"},
		"not through a tool":    {attrs{kind: "TOOL"}, attrs{kind: "LLM"}, ""},
		"not through an agent":  {attrs{kind: "AGENT"}, attrs{kind: "LLM"}, ""},
		"not for an embedding":  {nil, attrs{kind: "EMBEDDING", prompt: 5}, ""},
		"not without any usage": {nil, nil, ""},
	} {
		// The call's clock is behind its ancestors'.
		got := assemble(span(5, 0, attrs{kind: "AGENT", model: "listed"}), span(6, 5, c.between), span(1, 6, c.call))
		equal(t, name, got.Spans[0].Model, c.want)
	}
}

func TestACodexTurn(t *testing.T) {
	response := tokens(80, 8)
	response["tool_name"] = "shell" // The tool that the model asked for.
	got := assemble(
		named("session_task.turn", root(attrs{"model": "listed", "codex.turn.token_usage.input_tokens": 80, "conversation.id": "c"})),
		span(2, 1, nil), named("handle_responses", span(3, 2, response)), named("handle_responses", span(4, 2, attrs{"tool_name": "shell"})),
		span(5, 1, attrs{"tool_name": "shell", "codex.tool.phase": "dispatch"}), named("shell", span(6, 5, attrs{"tool_name": "shell"})))
	equal(t, "turn", []any{got.LLMCalls, got.ToolCalls, got.Cost, got.Session, got.Spans[4].Tool}, []any{1, 1, trace.Cost(88), "c", "shell"})
}

func TestAGeminiCLITurn(t *testing.T) {
	step := func(id, parent int, operation string) trace.Record {
		return span(id, parent, attrs{"gen_ai.operation.name": operation})
	}
	got := assemble(step(1, 0, "agent_call"), step(2, 1, "llm_call"), step(3, 1, "schedule_tool_calls"), step(4, 3, "tool_call"))
	equal(t, "turn", []any{got.Spans[0].Kind, got.LLMCalls, got.ToolCalls}, []any{trace.Agent, 1, 1})
}

func TestMastrasStepsAreModelCalls(t *testing.T) {
	step := func(id, parent int, typ string) trace.Record { return span(id, parent, attrs{"mastra.span.type": typ}) }
	for name, want := range map[string][]int{"listed": {2, 1, 33, 33, 0}, "unlisted": {2, 1, 33, 0, 1}} {
		got := assemble(chat(tokens(30, 3), attrs{"gen_ai.request.model": name, "mastra.span.type": "model_generation"}),
			step(2, 1, "model_step"), step(3, 2, "model_inference"), step(4, 3, "model_chunk"), step(5, 2, "tool_call"), step(6, 1, "model_step"))
		equal(t, name, []int{got.LLMCalls, got.ToolCalls, int(got.Usage.Total()), int(got.Cost), got.UnpricedCalls}, want)
	}
}

func TestPipecatsSpeech(t *testing.T) {
	got := assemble(root(attrs{"conversation.id": "call", "text": "not speech"}),
		named("stt", span(2, 1, attrs{"gen_ai.request.model": "ears", "transcript": "Hello"})),
		named("tts_cartesia", span(3, 1, attrs{"gen_ai.request.model": "voice", "text": "Good day"})),
		named("llm_tool_call", span(4, 1, attrs{"tool.function_name": "book"})),
		named("llm_tool_result", span(5, 1, attrs{"tool.function_name": "book"})))
	equal(t, "call", []any{got.Session, got.Spans[0].Input, got.Spans[1].Output, got.Spans[2].Input, got.LLMCalls, got.ToolCalls},
		[]any{"call", "", "Hello", "Good day", 0, 1})
}
