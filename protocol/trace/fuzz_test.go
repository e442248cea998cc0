package trace_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
)

// FuzzSpanText assembles a trace with any text under the keys whose values are parsed: messages,
// payloads, token counts and stack traces.
func FuzzSpanText(f *testing.F) {
	for _, text := range []string{
		`[{"role":"system","content":"Be brief."},{"role":"user","parts":[{"type":"text","content":"Hi"}]}]`,
		`{"choices":[{"finish_reason":"length","message":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]}}],"usage":{"prompt_tokens":3}}`,
		`{'messages': [HumanMessage(content='it\'s', id=None)], 'done': True}`,
		`{"image_url":{"url":"data:image/png;base64,iVBORw0KGgo="}}`,
		"Traceback (most recent call last):\n  File \"app/agent.py\", line 7, in run\nValueError\n    at run (/app/agent.js:7:3)",
	} {
		f.Add("llm.invocation_parameters", text)
	}
	f.Fuzz(func(t *testing.T, key, text string) {
		attrs := trace.Attrs{{Key: "openinference.span.kind", Value: trace.String("LLM")}}
		for _, key := range []string{key, "input.value", "output.value", "gen_ai.input.messages", "langfuse.observation.usage_details", "exception.stacktrace"} {
			attrs = append(attrs, trace.Attr{Key: key, Value: trace.String(text)})
		}
		record := trace.Record{ID: trace.SpanID{1}, Source: &trace.Source{}, Status: trace.StatusError, Attrs: attrs}
		got := trace.Assemble(trace.ID{}, []trace.Record{record}, nil)
		span := &got.Spans[0]
		span.Messages()
		if got.Cost < 0 || got.Usage.Total() < 0 || span.Location().Line < 0 {
			t.Fatalf("a negative figure in %+v", got)
		}
	})
}
