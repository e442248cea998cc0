package trace_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

// step returns a span of an OpenInference kind, with its input and output.
func step(id, parent int, kind trace.Kind, input, output string) trace.Record {
	return span(id, parent, attrs{"openinference.span.kind": string(kind), "input.value": input, "output.value": output})
}

func TestATurnIsPlainTextWhateverWrapsIt(t *testing.T) {
	const (
		history = `{"role":"user","content":"Hello"},{"role":"assistant","content":"Hi"},`
		asked   = `{"role":"user","content":"Rain?"}`
		call    = `{"role":"assistant","content":[{"type":"tool_use","name":"sky","input":{}}]}`
		result  = `{"type":"tool_result","content":"clouds"}`
	)
	only := func(kind trace.Kind, input, output string) []trace.Record {
		return []trace.Record{step(1, 0, kind, input, output)}
	}
	for name, records := range map[string][]trace.Record{
		"plain text":          only(trace.Agent, " Rain?\n", "Yes."),
		"JSON strings":        only(trace.Agent, `"Rain?"`, `"Yes."`),
		"named fields":        only(trace.Chain, `{"user":"u1","question":"Rain?"}`, `{"sources":["a"],"answer":"Yes."}`),
		"function arguments":  only(trace.Workflow, `{"args":["Rain?"],"kwargs":{}}`, `{"outputs":{"text":"Yes."}}`),
		"Python dicts":        only(trace.Agent, `{'debug': None, 'input': "Rain\x3f"}`, `{'role': 'assistant', 'text': 'Yes.'}`),
		"a graph's state":     only(trace.Chain, `{"messages":[`+history+asked+`]}`, `{"messages":[`+history+asked+`,{"type":"ai","content":"Yes."}]}`),
		"Google ADK":          only(trace.Chain, `{"new_message":{"parts":[{"text":"Rain?"}],"role":"user"}}`, `{"content":{"parts":[{"text":"Yes."}],"role":"model"}}`),
		"a result as user":    only(trace.LLM, `[`+asked+`,`+call+`,{"role":"user","content":[`+result+`]}]`, "Yes."),
		"words with a result": only(trace.LLM, `[`+call+`,{"role":"user","content":[`+result+`,{"type":"text","text":"Rain?"}]}]`, "Yes."),
		"steps in one answer": only(trace.Agent, "Rain?", `[{"role":"assistant","parts":[{"text":"Looking"},`+result+`,{"text":"Yes."}]}]`),
		"an answering tool":   only(trace.LLM, "Rain?", `[{"name":"final_answer","arguments":{"answer":"Yes."}}]`),
		"blocks in indexed attributes": {root(attrs{
			"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": `[{"type":"text","text":"Rain?"}]`,
			"gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": `[` + result + `]`, "gen_ai.completion.0.content": "Yes.",
		})},
		"a filled template": {
			step(1, 0, trace.Workflow, "", ""), step(2, 1, trace.Chain, "Rain?", ""), step(3, 2, trace.LLM, "Context: clouds. Question: Rain?", "Yes."),
		},
		"objects' reprs": {step(1, 0, trace.Agent, `Request(id='7')`, `content='Yes.' id=None`), step(2, 1, trace.LLM, "Rain?", "Yes.")},
		"a guardrail's and a tool's own model calls": {
			step(1, 0, trace.Agent, `{"ticket":7}`, `{"ok":true}`), step(2, 1, trace.Guardrail, "", ""), step(3, 2, trace.LLM, "Is it safe?", "Safe."),
			step(4, 1, trace.LLM, "Rain?", "Yes."), step(5, 1, trace.Tool, "", ""), step(6, 5, trace.LLM, "Summarize", "Weather."),
		},
		"an answer within the root's output": {
			step(1, 0, trace.Agent, "Rain?", `{"forecast":"Yes.","grade":1}`), step(2, 1, trace.LLM, "Rain?", "Yes."), step(3, 1, trace.LLM, "Grade it", "Good."),
		},
	} {
		turn := assemble(records...).Turn()
		equal(t, name, []string{turn.User, turn.Assistant}, []string{"Rain?", "Yes."})
	}
}

func TestATurnRepeatsNothingOfAnEarlierOne(t *testing.T) {
	const state = `[{"role":"user","content":"Hello"},{"role":"assistant","content":"Hi"},` +
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"a.png"}}]},{"role":"user","content":"Rain?"},` +
		`{"role":"assistant","tool_calls":[{"function":{"name":"sky","arguments":"{}"}}]}]`
	got := assemble(step(1, 0, trace.Chain, state, state), named("sky", step(2, 1, trace.Tool, "{}", "clouds")))
	equal(t, "an unanswered turn", got.Turn(), trace.Turn{User: "Rain?", ToolCalls: []*trace.Span{&got.Spans[1]}})

	const picture = `[{"role":"user","content":"Hello"},{"role":"assistant","content":"Hi"},` +
		`{"role":"user","content":[{"type":"image_url","image_url":{"url":"a.png"}}]}]`
	equal(t, "a picture alone", assemble(step(1, 0, trace.LLM, picture, "A cat.")).Turn(), trace.Turn{Assistant: "A cat."})
}

func TestATurnKeepsTextThatIsNoWrapper(t *testing.T) {
	for _, text := range []string{`{"sku":7,"count":2}`, "[urgent] it broke", `"Rain" or "snow"?`, "x='1' is wrong, why?", "{", "['"} {
		turn := assemble(step(1, 0, trace.Agent, text, text)).Turn()
		equal(t, text, []string{turn.User, turn.Assistant}, []string{text, text})
	}
}
