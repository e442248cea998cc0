package trace

import (
	"slices"
	"testing"

	"github.com/callboard/callboard/protocol/wire"
)

type agentAttrs = map[string]any

func agentTime(second int) wire.Time { return wire.Time(1_800_000_000+second) * 1e9 }

func agentLog(second int, event string, attrs agentAttrs) Record {
	attrs["event.name"], attrs["session.id"], attrs["user.email"] = event, "s1", "ann@example.com"
	return Record{Log: &Log{Time: agentTime(second), Attrs: AttrsOf(attrs)}}
}

func agentSpan(id, parent byte, name string, start, end int, attrs agentAttrs) Record {
	return Record{ID: SpanID{id}, Parent: SpanID{parent}, Name: name, Start: agentTime(start), End: agentTime(end), Attrs: AttrsOf(attrs)}
}

// Each agent is asked a question, calls a tool that fails, and answers.
var codingAgents = map[string]struct {
	logs, spans []Record
	usage       Usage
	cost        Cost
}{
	"Claude Code": {
		logs: []Record{
			agentLog(0, "claude_code.user_prompt", agentAttrs{"prompt": "Why is the build red?"}),
			agentLog(2, "claude_code.api_request", agentAttrs{"model": "m", "request_id": "r1", "input_tokens": "10", "cache_read_tokens": "80", "cache_creation_tokens": "10", "output_tokens": "7", "cost_usd": "0.25"}),
			agentLog(4, "claude_code.tool_result", agentAttrs{"tool_name": "shell", "tool_use_id": "t1", "tool_input": `{"cmd":"make"}`, "success": "false", "error": "no rule"}),
			agentLog(6, "claude_code.api_request", agentAttrs{"model": "m", "request_id": "r2", "input_tokens": 200, "output_tokens": 3, "cost_usd": 0.5}),
			agentLog(6, "claude_code.assistant_response", agentAttrs{"request_id": "r2", "response": "A rule is gone.", "query_source": "repl_main_thread"}),
			agentLog(7, "claude_code.assistant_response", agentAttrs{"request_id": "r3", "response": "Red build", "query_source": "generate_session_title"}),
		},
		spans: []Record{
			agentSpan(1, 0, "claude_code.interaction", 0, 7, nil),
			agentSpan(2, 1, "claude_code.llm_request", 1, 2, agentAttrs{"model": "m", "request_id": "r1", "input_tokens": 10, "cache_read_tokens": 80, "cache_creation_tokens": 10, "output_tokens": 7}),
			agentSpan(3, 1, "claude_code.tool", 3, 4, agentAttrs{"tool_name": "shell", "tool_use_id": "t1"}),
			agentSpan(4, 1, "claude_code.llm_request", 5, 6, agentAttrs{"model": "m", "input_tokens": 200, "output_tokens": 3}),
		},
		usage: Usage{Prompt: 300, Completion: 10, CacheRead: 80, CacheWrite: 10}, cost: 0.75e9,
	},
	"Codex": {
		logs: []Record{
			agentLog(0, "codex.user_prompt", agentAttrs{"prompt": "Why is the build red?"}),
			agentLog(1, "codex.api_request", agentAttrs{"model": "m", "http.response.status_code": 200}),
			agentLog(2, "codex.sse_event", agentAttrs{"model": "m", "event.kind": "response.completed"}),
			agentLog(2, "codex.sse_event", agentAttrs{"model": "m", "input_token_count": "100", "cached_token_count": 80, "output_token_count": "7", "reasoning_token_count": 4, "tool_token_count": "107"}),
			agentLog(4, "codex.tool_result", agentAttrs{"tool_name": "shell", "call_id": "t1", "arguments": `{"cmd":"make"}`, "success": "false", "output": "no rule"}),
			agentLog(5, "codex.agent_response", agentAttrs{"response": "A rule is gone.", "agent.type": "main"}),
			agentLog(6, "codex.sse_event", agentAttrs{"model": "m", "input_token_count": "200", "output_token_count": "3", "tool_token_count": "203"}),
		},
		spans: []Record{
			agentSpan(1, 0, "session_task.turn", 0, 7, nil),
			agentSpan(2, 1, "handle_responses", 2, 3, agentAttrs{"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 7}),
			agentSpan(3, 1, "shell", 3, 4, agentAttrs{"gen_ai.tool.name": "shell", "call_id": "t1"}),
			agentSpan(4, 1, "handle_responses", 6, 7, agentAttrs{"gen_ai.usage.input_tokens": 200, "gen_ai.usage.output_tokens": 3}),
		},
		usage: Usage{Prompt: 300, Completion: 10, CacheRead: 80},
	},
	"Gemini CLI": {
		logs: []Record{
			agentLog(0, "gemini_cli.user_prompt", agentAttrs{"prompt": "Why is the build red?"}),
			agentLog(2, "gemini_cli.api_response", agentAttrs{"model": "m", "input_token_count": 100, "cached_content_token_count": 80, "output_token_count": 3, "thoughts_token_count": 4, "total_token_count": 107}),
			agentLog(2, detailsEvent, agentAttrs{"gen_ai.operation.name": "generate_content", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 3}),
			agentLog(4, "gemini_cli.tool_call", agentAttrs{"function_name": "shell", "function_args": `{"cmd":"make"}`, "success": false, "error": "no rule"}),
			agentLog(6, "gemini_cli.api_response", agentAttrs{"model": "m", "input_token_count": 200, "output_token_count": 3, "total_token_count": 203,
				"response_text": `[{"candidates":[{"content":{"role":"model","parts":[{"text":"Hmm","thought":true},{"text":"A rule "}]}}]},{"candidates":[{"content":{"role":"model","parts":[{"text":"is gone."}]}}]}]`}),
		},
		spans: []Record{
			agentSpan(1, 0, "user_prompt", 0, 7, nil),
			agentSpan(2, 1, "llm_call", 1, 2, agentAttrs{"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 3}),
			agentSpan(3, 1, "tool_call", 3, 4, agentAttrs{"gen_ai.tool.name": "shell"}),
			agentSpan(4, 1, "llm_call", 5, 6, agentAttrs{"gen_ai.operation.name": "llm_call", "gen_ai.request.model": "m"}),
		},
		usage: Usage{Prompt: 300, Completion: 10, CacheRead: 80},
	},
}

func TestACodingAgentsTurnIsTheSameWithAnyOfItsSpans(t *testing.T) {
	for name, agent := range codingAgents {
		for count := range len(agent.spans) + 1 {
			got := Assemble(ID{1}, slices.Concat(agent.logs, agent.spans[:count], agent.logs), nil)
			if got.Input != "Why is the build red?" || got.Output != "A rule is gone." || got.Session != "s1" || got.User != "ann@example.com" || !got.Ended {
				t.Errorf("%s, %d spans: input %q, output %q, session %q, user %q, ended %v", name, count, got.Input, got.Output, got.Session, got.User, got.Ended)
			}
			if len(got.Spans) != 4 || got.LLMCalls != 2 || got.ToolCalls != 1 || got.Errors != 1 || got.Usage != agent.usage || got.Cost != agent.cost {
				t.Fatalf("%s, %d spans: %d spans, %d model calls, %d tool calls, %d errors, %+v, cost %d",
					name, count, len(got.Spans), got.LLMCalls, got.ToolCalls, got.Errors, got.Usage, got.Cost)
			}
			tool, last := &got.Spans[2], &got.Spans[3]
			var texts []string
			last.Texts(func(text string) { texts = append(texts, text) })
			if tool.Tool != "shell" || tool.Input != `{"cmd":"make"}` || tool.Error != "no rule" || last.Model != "m" || !slices.Contains(texts, "A rule is gone.") {
				t.Errorf("%s, %d spans: tool %q %q %q, last call %q %q", name, count, tool.Tool, tool.Input, tool.Error, last.Model, texts)
			}
		}
	}
}

func TestALoggedModelErrorIsAFailedCall(t *testing.T) {
	for event, attrs := range map[string]agentAttrs{
		"claude_code.api_error": {"error": "overloaded"},
		"gemini_cli.api_error":  {"error.message": "overloaded"},
		"codex.api_request":     {"error.message": "overloaded", "http.response.status_code": 503},
	} {
		got := Assemble(ID{1}, []Record{agentLog(0, "codex.user_prompt", agentAttrs{"prompt": "[REDACTED]"}), agentLog(1, event, attrs)}, nil)
		if got.LLMCalls != 1 || got.Errors != 1 || got.Spans[1].Error != "overloaded" || got.Input != "" {
			t.Errorf("%s: %d calls, %d errors, input %q", event, got.LLMCalls, got.Errors, got.Input)
		}
	}
}

func TestOtherLogsWaitForASpanUnlessTheyWereAttached(t *testing.T) {
	log := agentLog(0, "app.started", agentAttrs{})
	if got := Assemble(ID{1}, []Record{log}, nil); len(got.Spans) != 0 {
		t.Errorf("a log with a trace id made %d spans", len(got.Spans))
	}
	log.MarkAttached(0)
	if got := Assemble(ID{1}, []Record{log}, nil); len(got.Spans) != 1 || len(got.Spans[0].Logs) != 1 || got.User != "ann@example.com" {
		t.Errorf("an attached log made %d spans, for user %q", len(got.Spans), got.User)
	}
}
