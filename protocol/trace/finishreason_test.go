package trace

import (
	"strings"
	"testing"
)

// modelCall returns a trace of one model call.
func modelCall(attrs map[string]any, events ...Event) *Trace {
	attrs["openinference.span.kind"] = "LLM"
	return Assemble(NewID(), []Record{{ID: NewSpanID(), Attrs: AttrsOf(attrs), Events: events}}, nil)
}

func TestFinishReasonsAreReadInEveryConvention(t *testing.T) {
	check := func(want string, call *Trace) {
		t.Helper()
		if got := strings.Join(call.FinishReasons()[&call.Spans[0]], " "); got != want {
			t.Errorf("%v: got %q, want %q", call.Spans[0].Attrs.Map(), got, want)
		}
	}
	for _, test := range []struct {
		key   string
		value any
		want  string
	}{
		{"gen_ai.response.finish_reasons", []any{"stop", "length", "stop"}, "stop length"},
		{"gen_ai.response.finish_reasons", `["length"]`, "length"},
		{"ai.response.finishReason", "tool-calls", "tool-calls"},
		{"gen_ai.completion.0.finish_reason", "stop", "stop"},
		{"gen_ai.prompt.0.finish_reason", "stop", ""},
		{"gen_ai.output.messages", `[{"role":"assistant","parts":[],"finish_reason":"length"}]`, "length"},
		{"output.value", `{"choices":[{"finish_reason":"content_filter"}]}`, "content_filter"},
		{"output.value", `{"role":"assistant","stop_reason":"max_tokens"}`, "max_tokens"},
		{"output.value", `{"candidates":[{"finishReason":"SAFETY"}]}`, "SAFETY"},
		{"output.value", `{"generations":[[{"message":{"kwargs":{"response_metadata":{"stopReason":"end_turn"}}}}]]}`, "end_turn"},
		{"output.value", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`, "max_output_tokens"},
		{"output.value", `{"status":"completed","incomplete_details":null}`, "completed"},
		{"output.value", `{"shipment":{"stop_reason":"customs"}}`, ""},
	} {
		check(test.want, modelCall(map[string]any{test.key: test.value}))
	}
	check("length", modelCall(map[string]any{}, Event{Name: choiceEvent, Attrs: Attrs{{"finish_reason", String("length")}}}))
}

func TestAnErrorsTypeIsStatedOrStartsItsMessage(t *testing.T) {
	raised := []Event{{Name: exceptionEvent, Attrs: Attrs{{exceptionType, String("KeyError")}}}}
	for want, record := range map[string]Record{
		"429":          {Attrs: Attrs{{"error.type", Int(429)}}, Events: raised},
		"KeyError":     {Status: StatusError, Events: raised},
		"TimeoutError": {Status: StatusError, StatusMessage: "TimeoutError: 30s passed"},
		"":             {Status: StatusError, StatusMessage: "Unknown Error: try again"},
	} {
		record.ID = NewSpanID()
		if got := Assemble(NewID(), []Record{record}, nil).Spans[0].ErrorType(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
