package analytics_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestBreakdownsCountCallsAndNotSpans(t *testing.T) {
	p := New(t)
	server := Span{Name: "find", Kind: trace.MCPTool, Error: "no such item"}
	p.Send(TraceAt(monday, Span{Children: []Span{
		{Name: "shop_find", Kind: trace.Tool, Children: []Span{{Kind: trace.HTTP, Children: []Span{server}}}},
		{Kind: trace.LLM, Attrs: Args{"llm.model_name": "m", "llm.token_count.prompt": 70}, Children: []Span{{Kind: trace.LLM}, {Kind: trace.LLM}}},
	}}))
	view := func(name string) Args { return Args{"from": "2026-03-02", "to": "2026-03-03", "view": name} }
	Has(t, p.Call("get_project_analytics", view("tools")), Args{"data.rows.#.callCount": []int{1}, "data.rows.0.errorCount": 1})
	Has(t, p.Call("get_project_analytics", view("models")), Args{"data.rows.#.callCount": []int{2}, "data.rows.0.totalTokens": 70})
}
