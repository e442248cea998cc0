package traces_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

func rule(field, operator string, value any) Args {
	return Args{"field": field, "operator": operator, "value": value}
}

// sendOrders sends 24 traces in several segments, and returns their ids, oldest first.
func sendOrders(p *Project) (ids []string) {
	start := time.Now().Add(-time.Hour)
	for n := range 24 {
		steps := []Span{{Kind: trace.Tool, Name: []string{"Pay", "Ship"}[n%2], Takes: time.Duration(n+1) * time.Millisecond}, {Name: "wait", Takes: time.Second}}
		if n%3 == 0 {
			steps[0].Error = "refused"
		}
		if n%4 > 0 {
			steps = append(steps, Span{Kind: trace.LLM, Attrs: Args{"llm.model_name": fmt.Sprint("M", n%4), "llm.token_count.prompt": n, "llm.cost.total": float64(n) / 100}})
		}
		sent := TraceAt(start.Add(time.Duration(n)*time.Minute), Span{
			Name: []string{"Shop", "Desk", "Mail"}[n%3], Takes: time.Duration(n+1) * time.Second, Children: steps,
			Input: []string{"my card was declined at the checkout", "where is the parcel"}[n/12],
			Attrs: Args{"user.id": fmt.Sprint("U", n%5), "session.id": fmt.Sprint("S", n%6), "tag.tags": []string{"all", fmt.Sprint("T", n%2)}, "tenant": fmt.Sprint("t", n%8)},
		})
		p.Send(sent)
		ids = append(ids, ID(sent))
		if n%10 == 9 {
			p.Found(nil) // Makes a segment.
		}
	}
	return ids
}

func TestEachFilterFindsWhatItsConditionDoes(t *testing.T) {
	p := New(t)
	sendOrders(p)
	for _, c := range []struct {
		filter, field, operator string
		value                   any
	}{
		{"workflow_name", "workflow_name", "=", "shop"}, {"user_id", "user_id", "=", "u2"}, {"session_id", "session_id", "=", "s1"},
		{"tag", "tag", "=", "t1"}, {"tool_name", "tool_name", "=", "pay"}, {"model", "model", "=", "m3"},
		{"detection_name", "detection", "=", "execution_failed"}, {"detection_name", "detection", "=", "Execution Failed"},
		{"has_error", "has_error", "=", true}, {"has_error", "has_error", "=", false}, {"min_errored_spans", "error_count", ">=", 0.4},
		{"min_duration", "trace_latency_ms", ">=", 5000}, {"max_duration", "trace_latency_ms", "<=", 5000},
		{"min_tokens", "trace_tokens", ">=", 9.2}, {"max_tokens", "trace_tokens", "<=", 9}, {"min_cost", "trace_cost_usd", ">=", 0.07},
	} {
		got := p.Found(Args{c.filter: c.value, "limit": 100})
		want := p.Found(Args{"where": []Args{rule(c.field, c.operator, c.value)}, "limit": 100})
		if len(want) == 0 || len(want) == 24 || !slices.Equal(got, want) {
			t.Errorf("%s %v finds %d traces, and its condition %d", c.filter, c.value, len(got), len(want))
		}
	}
}

func TestCostFiltersCountAMissingCostAsZero(t *testing.T) {
	p := New(t)
	sendOrders(p)
	Has(t, p.Call("search_traces", Args{"max_cost": 0.02}), Args{"total": 8})
	Has(t, p.Call("search_traces", Args{"min_cost": 0}), Args{"total": 24})
	Has(t, p.Call("search_traces", Args{"where": []Args{rule("trace_cost_usd", "<=", 0.02)}}), Args{"total": 2})
}

func TestWhereNarrowsEveryKindOfSearch(t *testing.T) {
	p := New(t)
	ids := sendOrders(p)
	tenant := []Args{rule("trace_attributes.tenant", "=", "t3")}
	for name, c := range map[string]struct {
		arguments Args
		want      []string
	}{
		"alone":         {Args{"where": tenant}, []string{ids[3], ids[11], ids[19]}},
		"with keywords": {Args{"where": tenant, "query": "parcel card"}, []string{ids[3], ids[11], ids[19]}},
		"with a phrase": {Args{"where": tenant, "query": "the parcel", "match": "phrase"}, []string{ids[19]}},
		"by meaning":    {Args{"where": tenant, "query": "card declined", "mode": "semantic"}, []string{ids[3], ids[11]}},
		"with filters":  {Args{"where": tenant, "has_error": false, "user_id": "u1"}, []string{ids[11]}},
		"on one span":   {Args{"where": []Args{rule("tool_name", "=", "pay"), rule("latency_ms", ">", 20)}}, []string{ids[20], ids[22]}},
		"on long text":  {Args{"where": []Args{rule("input", "contains", "parcel"), tenant[0]}}, []string{ids[19]}},
		"as a tree":     {Args{"where": Args{"logic": "OR", "children": []Args{rule("trace_id", "=", ids[1]), rule("trace_tokens", "=", 23)}}}, []string{ids[1], ids[23]}},
	} {
		c.arguments["sort"] = "oldest"
		if got := p.Found(c.arguments); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAMistakeInWhereIsExplained(t *testing.T) {
	p := New(t)
	sendOrders(p)
	if message := p.Fails(fault.InvalidArgument, "search_traces", Args{"where": []Args{rule("userid", "=", "u1")}}); !strings.Contains(message, "user_id") {
		t.Errorf("got %q", message)
	}
	got := p.Call("search_traces", Args{"where": []Args{rule("trace_attributes.tenat", "=", "t1")}})
	if got.Get("total").Int() != 0 || !strings.Contains(got.Get("warnings").Raw, "trace_attributes.tenant") {
		t.Errorf("got %s", got.Raw)
	}
}
