package trace_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

func failed(message string, record trace.Record) trace.Record {
	record.Status, record.StatusMessage = trace.StatusError, message
	return record
}

func raised(class, message string) trace.Event {
	return event("exception", attrs{"exception.type": class, "exception.message": message})
}

func TestASendersMarkIsAFailureUnlessTheStatusIsOK(t *testing.T) {
	for _, record := range []trace.Record{
		root(attrs{"error.type": "offline"}),
		with(root(attrs{"error.type": "tool_error"}), raised("OSError", "offline")),
		root(attrs{"langfuse.observation.level": "ERROR", "langfuse.observation.status_message": "offline"}),
		root(attrs{"lk.function_tool.is_error": true, "lk.function_tool.output": "offline"}),
		root(attrs{"error": true, "error.msg": "offline"}),
		root(attrs{"otel.status_code": "ERROR", "otel.status_description": "offline"}),
		root(attrs{"gen_ai.tool.status": "error", "error.message": "offline"}),
		root(attrs{"genkit:state": "error", "exception.message": "offline"}),
		root(attrs{"gen_ai.response.finish_reasons": []string{"error"}, "error.message": "offline"}),
		root(attrs{kind: "TOOL", "output.value": `{"content":[{"type":"text","text":"offline"}],"isError":true}`}),
		named("claude_code.llm_request", root(attrs{"success": false, "error": "offline"})),
	} {
		name, got := trace.Map(record.Attrs).Text(), assemble(record)
		equal(t, name, []any{got.Errors, got.Spans[0].Error}, []any{1, "offline"})
		record.Status = trace.StatusOK
		equal(t, name+" with status OK", assemble(record).Errors, 0)
	}
}

func TestWhatIsNoMarkOfFailure(t *testing.T) {
	for _, record := range []trace.Record{
		with(root(nil), raised("TimeoutError", "retried")),
		root(attrs{"error.type": ""}),
		root(attrs{"error.type": "None"}),
		root(attrs{"error": false, "success": false}),
		root(attrs{"langfuse.observation.level": "WARNING", "langfuse.observation.status_message": "slow"}),
		root(attrs{"lk.function_tool.is_error": false, "gen_ai.tool.status": "success"}),
		root(attrs{kind: "TOOL", "output.value": `{"content":[{"isError":true}],"isError":false}`}),
		root(attrs{kind: "TOOL", "output.value": `{"line":3,"isError":true}`}),
	} {
		equal(t, trace.Map(record.Attrs).Text(), assemble(record).Errors, 0)
	}
}

func TestAnExceptionThatIsLoggedGivesTheMessage(t *testing.T) {
	log := root(nil)
	log.Log = &trace.Log{Event: "exception", Attrs: raised("LookupError", "no such order").Attrs}
	equal(t, "message", assemble(log, failed("", root(nil))).Spans[0].Error, "no such order")
	equal(t, "errors without a status", assemble(log, root(nil)).Errors, 0)
	log.Log = &trace.Log{Event: "exception", Attrs: raised("CallDeferred", "").Attrs}
	equal(t, "errors after a pause", assemble(log, failed("", root(nil))).Errors, 0)
}

func TestAPauseOrAHandOffIsNoFailure(t *testing.T) {
	for name, record := range map[string]trace.Record{
		"LangGraph":             with(failed("", root(nil)), raised("langgraph.errors.GraphInterrupt", "asks")),
		"LangGraph, repr":       failed("ParentCommand(Command(goto='billing'))Traceback (most recent call last):", root(nil)),
		"LangGraph, str":        failed("(Interrupt(value='Send it?', id='7'),)", root(nil)),
		"LangGraph, traceback":  failed("Traceback (most recent call last):\n  File \"a.py\"\nlanggraph.errors.NodeInterrupt: asks\n", root(nil)),
		"LangGraph.js":          failed("[\n  {\"value\": \"Send it?\"}\n]\n\nGraphInterrupt: [\n", root(nil)),
		"LangGraph in Langfuse": root(attrs{"langfuse.observation.level": "ERROR", "langfuse.observation.status_message": "Command(goto='billing')"}),
		"Pydantic AI":           with(failed("ApprovalRequired: ", root(nil)), raised("pydantic_ai.exceptions.ApprovalRequired", "")),
		"LlamaIndex":            root(attrs{"error.type": "workflows.runtime.types.results.WaitingForEvent"}),
		"Strands":               with(failed("asks", root(nil)), raised("strands.interrupt.InterruptException", "asks")),
		"Genkit":                failed("ToolInterruptError: asks", root(nil)),
		"OpenAI Agents":         failed("Multiple handoffs requested: {'requested_agents': ['a', 'b']}", root(nil)),
	} {
		got := assemble(record)
		equal(t, name, []any{got.Errors, got.Spans[0].Error}, []any{0, ""})
	}
}

func TestAFailureThatResemblesAPause(t *testing.T) {
	for _, record := range []trace.Record{
		failed("Command failed: ls", root(nil)),
		failed("could not save GraphInterrupt(x)", root(nil)),
		with(failed("", root(nil)), raised("langgraph.errors.GraphRecursionError", "limit")),
		with(failed("", root(nil)), raised("KeyboardInterrupt", "")),
		with(failed("", root(nil)), raised("GraphInterrupt", "asks"), raised("OSError", "disk full")),
		with(failed("OSError: disk full", root(nil)), raised("GraphInterrupt", "asks")),
	} {
		got := assemble(record)
		equal(t, record.StatusMessage, got.Errors, 1)
	}
}

func TestAPausePassesThroughAncestors(t *testing.T) {
	pause := with(failed("", span(3, 2, nil)), raised("GraphInterrupt", "asks"))
	for name, c := range map[string]struct {
		others []trace.Record
		errors int
	}{
		"with no reason or the same": {[]trace.Record{failed("", root(nil)), failed("asks", span(2, 1, nil))}, 0},
		"with a reason of its own":   {[]trace.Record{failed("disk full", root(nil)), failed("", span(2, 1, nil))}, 1},
		"beside a real failure":      {[]trace.Record{failed("", root(nil)), span(2, 1, nil), failed("", span(4, 2, nil))}, 2},
	} {
		equal(t, name, assemble(append(c.others, pause)...).Errors, c.errors)
	}
}
