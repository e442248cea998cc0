package queries_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	. "github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

func hasRows(t *testing.T, p *Project, arguments Args, want ...[]any) {
	t.Helper()
	Has(t, p.Call("aggregate", arguments), Args{"rows": append([][]any{}, want...)})
}

func TestMeasuresSkipNullsAndNullIsAGroup(t *testing.T) {
	p := New(t)
	const size = "(trace_attributes.size)"
	for _, attrs := range []Args{{"team": "a", "size": 0.1}, {"team": "a", "size": "0.2"}, {"team": "a"}, {"team": "b"}, {"size": -4}, {"size": "big"}} {
		p.Send(Trace(Span{Attrs: attrs}))
	}
	measures := []string{"count", "sum" + size, "avg" + size, "min" + size, "max" + size, "p25" + size, "distinct" + size}
	hasRows(t, p, Args{"group_by": []string{"trace_attributes.team"}, "measures": measures},
		[]any{"a", 3, 0.3, 0.15, 0.1, 0.2, 0.125, 2}, []any{nil, 2, -4, -4, -4, -4, -4, 2}, []any{"b", 1, nil, nil, nil, nil, nil, 0})
	for order, want := range map[string][]any{
		"MIN" + size: {nil, "a", "b"}, "-min" + size: {"a", nil, "b"}, "trace_attributes.team": {"a", "b", nil}, "-trace_attributes.team": {"b", "a", nil},
	} {
		Has(t, p.Call("aggregate", Args{"group_by": []string{"trace_attributes.team"}, "measures": measures, "order_by": order}), Args{"rows.#.0": want})
	}
	hasRows(t, p, Args{"to": "2020-01-01", "measures": measures}, []any{0, nil, nil, nil, nil, nil, 0})
	hasRows(t, p, Args{"to": "2020-01-01", "group_by": []string{"day"}})
}

func TestARowCountsOnceInTheGroupOfEachElement(t *testing.T) {
	p := New(t)
	p.Send(
		Trace(Span{Name: "w", Takes: time.Second, Attrs: Args{"colors": []string{"red", "blue", "red"}, "sizes": []string{"1", "2"}}, Children: []Span{{}}}),
		Trace(Span{Name: "w", Takes: 3 * time.Second, Attrs: Args{"colors": []string{"red"}}}),
		Trace(Span{Name: "w"}))
	hasRows(t, p, Args{"group_by": []string{"workflow_name", "trace_attributes.colors"}, "measures": []string{"count", "sum(trace_latency_ms)", "sum(trace_attributes.sizes)"}},
		[]any{"w", "red", 2, 4000, 3}, []any{"w", "blue", 1, 1000, 3}, []any{"w", nil, 1, 100, nil})
	hasRows(t, p, Args{"rows": "spans", "group_by": []string{"trace_attributes.colors", "attributes.sizes"}, "limit": 3},
		[]any{"red", nil, 2}, []any{"blue", "1", 1}, []any{"blue", "2", 1})
	hasRows(t, p, Args{"measures": []string{"distinct(trace_attributes.colors)"}}, []any{2})
}

func TestPeriodsAreWrittenAsInTrendsAndOrderedByTime(t *testing.T) {
	p, monday := New(t), time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	p.Send(TraceAt(monday.AddDate(0, -9, 0), Span{}), TraceAt(monday.Add(-time.Nanosecond), Span{}), TraceAt(monday, Span{}), TraceAt(monday.Add(time.Minute), Span{}))
	hasRows(t, p, Args{"from": "2020-01-01", "group_by": []string{"week", "day", "Hour"}},
		[]any{"2025-06-02", "2025-06-02", "2025-06-02T00:00:00.000Z", 1},
		[]any{"2026-02-23", "2026-03-01", "2026-03-01T23:00:00.000Z", 1},
		[]any{"2026-03-02", "2026-03-02", "2026-03-02T00:00:00.000Z", 2})
	hasRows(t, p, Args{"to": "2026-03-02"}, []any{1})
}

func TestSpansAndTracesHaveTheSameTotals(t *testing.T) {
	p := New(t, func(c *workspace.Config) {
		c.Prices = func(call trace.Call) (trace.Cost, bool) { return 1e8, call.Model == "listed" }
	})
	call := func(model string, inner ...Span) Span {
		return Span{Kind: trace.LLM, Attrs: Args{"llm.model_name": model, "llm.token_count.prompt": 10}, Children: inner}
	}
	p.Send(Trace(Span{Children: []Span{call("listed", call("listed")), call("listed"), call("house")}}), Trace(Span{Error: "no", Children: []Span{call("listed")}}))
	Has(t, p.Call("aggregate", Args{"measures": []string{"sum(trace_cost_usd)", "sum(trace_tokens)", "error_rate"}}),
		Args{"rows": [][]any{{0.3, 40, 0.5}}, "unpriced_llm_calls": 1})
	Has(t, p.Call("aggregate", Args{"rows": "spans", "measures": []string{"sum(cost_usd)", "sum(total_tokens)", "error_rate"}}),
		Args{"rows": [][]any{{0.3, 40, 1.0 / 7}}, "unpriced_llm_calls": 1})
	Has(t, p.Call("aggregate", Args{"rows": "spans", "where": []Args{{"field": "model", "operator": "=", "value": "listed"}}}), Args{"unpriced_llm_calls": 0})
}

func TestPagesHoldEveryGroupOnceAndFitInAReply(t *testing.T) {
	p, long := New(t), strings.Repeat("\"", 15_000)
	var want, got []string
	for n := range 40 {
		want = append(want, fmt.Sprintf("%02d%s", n, long))
		p.Send(Trace(Span{Input: want[n]}))
	}
	for offset, more := int64(0), true; more; {
		page := p.Call("aggregate", Args{"rows": "spans", "group_by": []string{"input"}, "limit": 25, "offset": offset})
		if size := wire.QuotedSize([]byte(page.Get("rows").Raw)); size > tools.MaxReplyBytes {
			t.Fatalf("a page has %d bytes", size)
		}
		got = append(got, Strings(page.Get("rows.#.0"))...)
		offset, more = page.Get("next_offset").Int(), page.Get("next_offset").Value() != nil
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages hold %d groups, or not in order", len(got))
	}
}

func TestABadAggregateSaysWhatToDo(t *testing.T) {
	p := New(t)
	for hint, arguments := range map[string]Args{
		"user_id":           {"group_by": []string{"userid"}},
		`rows: "spans"`:     {"group_by": []string{"model"}},
		"twice":             {"group_by": []string{"tag", "tags"}},
		"limit of 4":        {"group_by": []string{"day", "tag", "version", "user_id", "framework"}},
		"one of day, count": {"group_by": []string{"day"}, "order_by": "-error_rate"},
		"window is empty":   {"from": "2026-01-02", "to": "2026-01-01"},
	} {
		if message := p.Fails(fault.InvalidArgument, "aggregate", arguments); !strings.Contains(message, hint) {
			t.Errorf("%v gives %q, which lacks %q", arguments, message, hint)
		}
	}
}
