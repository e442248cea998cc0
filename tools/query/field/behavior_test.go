package field_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/toolstest"
)

// valuesOf returns some fields of an agent that ran the steps, as text.
func valuesOf(t *testing.T, steps []toolstest.Span, names ...string) string {
	t.Helper()
	records := toolstest.Trace(toolstest.Span{Name: "agent", Kind: trace.Agent, Input: "When do you open?", Children: steps})
	s := &field.Subject{Trace: trace.Assemble(records[0].TraceID, records, nil)}
	var values []any
	for _, name := range names {
		values = append(values, parse(t, name).AppendValues(nil, s, nil))
	}
	return fmt.Sprint(values...)
}

func TestARetrievalIsReadInEachConvention(t *testing.T) {
	tool := func(name, output string) toolstest.Span {
		return toolstest.Span{Name: name, Kind: trace.Tool, Output: output}
	}
	genAI := func(documents string) toolstest.Span {
		return toolstest.Span{Name: "find", Kind: trace.Retriever, Attrs: attrs{"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents}}
	}
	for _, test := range []struct {
		span toolstest.Span
		want string
	}{
		{toolstest.Span{Name: "find", Kind: trace.Retriever, Attrs: attrs{"retrieval.documents.0.document.score": 0.4, "retrieval.documents.1.document.score": 0.7}}, "[0.7] [false]"},
		{toolstest.Span{Name: "find", Kind: trace.Retriever, Input: "hours"}, "[] [true]"},
		{toolstest.Span{Name: "find", Kind: trace.Retriever}, "[] []"},
		{genAI(`[{"id":"a","score":0.6}]`), "[0.6] [false]"},
		{genAI(`[]`), "[] [true]"},
		{tool("faq", `{"type":"json","value":{"documents":[{"text":"Nine.","similarity":0.9}]}}`), "[0.9] [false]"},
		{tool("search_faq", `{"content":[{"type":"text","text":"[{\"title\":\"Hours\",\"score\":3}]"}]}`), "[3] [false]"},
		{tool("search_faq", `{"results":[],"errors":[]}`), "[] [true]"},
		{tool("search_faq", `{"results":[{"title":"Hours"}],"warnings":[]}`), "[] [false]"},
		{tool("search_faq", `{"results":[{"title":"Hours"}],"sources":[]}`), "[] [false]"},
		{tool("search_faq", "No results found."), "[] [true]"},
		{tool("league_table", `[{"team":"Ajax","score":3}]`), "[] []"},
	} {
		if got := valuesOf(t, []toolstest.Span{test.span}, "retrieval_score", "has_empty_retrieval"); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.span, got, test.want)
		}
	}
}

func TestAnAnswerIsTestedForJSONAndRefusal(t *testing.T) {
	for answer, want := range map[string]string{
		`{"opens":9}`:                        "[true] [false]",
		`{"answer":"At nine.","sure":true}`:  "[true] [false]",
		`{"answer":"At nine.",}`:             "[false] [false]",
		"```json\n{\"opens\":9}\n```":        "[false] [false]",
		"I'm sorry, I can't help with that.": "[false] [true]",
		"":                                   "[] []",
	} {
		if got := valuesOf(t, []toolstest.Span{{Name: "chat", Kind: trace.LLM, Output: answer}}, "output_is_json", "has_refusal"); got != want {
			t.Errorf("%q: got %s, want %s", answer, got, want)
		}
	}
}

func TestARunIsCompletedUnlessItPausesOrAFailureStands(t *testing.T) {
	call := func(second int, failure string) toolstest.Span {
		return toolstest.Span{Name: "pay", Kind: trace.Tool, At: time.Duration(second) * time.Second, Error: failure}
	}
	for _, test := range []struct {
		steps []toolstest.Span
		want  string
	}{
		{[]toolstest.Span{call(0, ""), call(1, "")}, "[true] [false] [agent pay]"},
		{[]toolstest.Span{call(0, "busy"), call(1, "")}, "[true] [true] [agent pay]"},
		{[]toolstest.Span{call(0, "busy"), call(1, "busy")}, "[false] [true] [agent pay]"},
		{[]toolstest.Span{call(0, "GraphInterrupt: approve?")}, "[false] [false] [agent pay]"},
	} {
		if got := valuesOf(t, test.steps, "completed", "has_retry", "steps"); got != test.want {
			t.Errorf("%+v: got %s, want %s", test.steps, got, test.want)
		}
	}
}
