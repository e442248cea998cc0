package analytics_test

import (
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

func TestEveryCostComesWithItsUnpricedCalls(t *testing.T) {
	p := New(t, func(c *workspace.Config) {
		c.Prices = func(call trace.Call) (trace.Cost, bool) { return 1e9, call.Model == "listed" }
	})
	call := func(model string) Span {
		return Span{Kind: trace.LLM, Attrs: Args{"llm.model_name": model, "llm.token_count.prompt": 10}}
	}
	mixed := TraceAt(monday, Span{Name: "mixed", Children: []Span{call("listed"), call("house")}})
	unknown := TraceAt(monday.Add(24*time.Hour), Span{Name: "unknown", Children: []Span{call("house"), call("house"), call("")}})
	p.Send(mixed, unknown)
	view := func(name string) Args { return Args{"from": "2026-03-02", "to": "2026-03-04", "view": name} }
	for range 2 {
		Has(t, p.Call("get_project_analytics", view("kpis")), Args{
			"data.current.total_cost_usd": 1, "data.current.unpriced_llm_calls": 4, "data.baseline.unpriced_llm_calls": 0,
		})
		Has(t, p.Call("get_project_analytics", view("cost")), Args{"data.rows.#.unpricedLlmCalls": []int{1, 3}})
		Has(t, p.Call("get_project_analytics", view("timeseries")), Args{"data.points.#.unpricedLlmCalls": []int{1, 3}})
		Has(t, p.Call("get_project_analytics", view("models")), Args{
			"data.rows.#.group": []string{"house", "unknown", "listed"}, "data.rows.#.unpricedLlmCalls": []int{3, 1, 0},
		})
		p.Reopen()
	}
	Has(t, p.Call("search_traces", Args{"sort": "cost", "fields": []string{"cost_usd"}}), Args{"results.#.unpriced_llm_calls": []int{1, 3}})
	Has(t, p.Call("get_trace_context", Args{"trace_id": ID(unknown)}), Args{"unpriced_llm_calls": 3})
	Has(t, p.Call("compare_traces", Args{"trace_id": ID(unknown), "other_trace_id": ID(mixed)}), Args{
		"trace.unpriced_llm_calls": 3, "other.unpriced_llm_calls": 1, "difference.unpriced_llm_calls": 4,
		"spans.#.span.unpriced": []bool{true, true, true},
	})

	// A trace that is indexed again is counted once.
	late := unknown[1]
	late.ID[0]++
	p.Send([]trace.Record{late})
	p.Call("search_traces", nil)
	models, err := p.UnpricedModels(t.Context(), p.ID)
	if err != nil || len(models) != 2 || models[0].Model != "house" || models[0].Calls != 4 {
		t.Errorf("the unpriced models are %v (%v), want house with 4 calls and one with no name", models, err)
	}
}
