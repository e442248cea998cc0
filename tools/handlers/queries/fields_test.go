package queries_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

// sendLabelled sends traces with attributes of every kind that list_fields has to rank.
func sendLabelled(p *Project, count int) {
	var traces [][]trace.Record
	for n := range count {
		labels := Args{
			"app.tenant": []string{"acme", "acme", "globex"}[n%3], "app.request": fmt.Sprint("request-", n), "app.build": "b1",
			"user.id": fmt.Sprint("user-", n%600), "app.user": fmt.Sprint("user-", n%600), "app.regions": []string{"eu", "eu", "us"},
		}
		if n%4 == 0 {
			labels["app.plan"] = "pro"
		}
		if n == 1 {
			labels["app.tenant"] = strings.Repeat("long ", 300)
		}
		traces = append(traces, Trace(Span{Name: []string{"shop", "desk"}[n%2], Attrs: labels, Children: []Span{
			{Kind: trace.LLM, At: 1, Takes: time.Duration(n+1) * time.Millisecond, Attrs: Args{"llm.model_name": fmt.Sprint("model-", n%2), "app.cached": false}},
			{Kind: trace.Tool, At: 2, Name: "find", Attrs: Args{"app.cached": true}},
		}}))
	}
	p.Send(traces...)
}

func listed(reply gjson.Result, name string) gjson.Result {
	return reply.Get(`fields.#(field=="` + name + `")`)
}

func TestTheListPutsAnApplicationsCategoriesFirstAndStatesEachFactOnce(t *testing.T) {
	p := New(t)
	sendLabelled(p, 60)
	got := p.Call("list_fields", nil)
	names := slices.Concat(Strings(got.Get("fields.#.field")), Strings(got.Get("other_fields")))
	order := []string{"trace_attributes.app.tenant", "model", "latency_ms", "trace_attributes.app.build", "trace_attributes.app.request"}
	if found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(order, name) }); !slices.Equal(found, order) {
		t.Errorf("got the order %v, want %v", found, order)
	}
	for _, alias := range []string{"attributes.app.tenant", "trace_attributes.app.cached", "attributes.llm.model_name", "trace_attributes.user.id", "trace_attributes.app.user", "tag"} {
		if slices.Contains(names, alias) {
			t.Errorf("%s is listed", alias)
		}
	}
	Has(t, listed(got, "trace_attributes.app.plan"), Args{"rows": "traces", "type": "text", "coverage": 0.25, "distinct": 1, "top_values.0.count": 15})
	Has(t, listed(got, "attributes.app.cached"), Args{"rows": "spans", "type": "boolean", "coverage": 0.6667, "top_values.#.value": []bool{false, true}})
	Has(t, listed(p.Call("list_fields", Args{"workflow_name": "SHOP"}), "model"), Args{"top_values.#.value": []string{"model-0"}})
	Has(t, p.Call("list_fields", Args{"to": "2020-01-01"}), Args{"fields": []string{}, "index_complete": true})
}

func TestListedFiguresEqualThoseOfAggregate(t *testing.T) {
	p := New(t)
	sendLabelled(p, 900)
	p.Found(nil) // Makes a segment.
	sendLabelled(p, 30)
	fields := p.Call("list_fields", nil).Get("fields").Array()
	for _, name := range []string{"trace_attributes.app.tenant", "trace_attributes.app.request", "user_id", "latency_ms", "span_id"} {
		fields = append(fields, p.Call("list_fields", Args{"field": name}).Get("fields.0"))
	}
	for _, f := range fields {
		name := f.Get("field").Str
		reply := p.Call("aggregate", Args{"rows": f.Get("rows").Str, "group_by": []string{name}, "limit": 1000})
		groups := slices.DeleteFunc(reply.Get("rows").Array(), func(row gjson.Result) bool { return row.Get("0").Type == gjson.Null })
		nulls := len(reply.Get("rows").Array()) - len(groups)
		if got, want := f.Get("distinct").Int(), reply.Get("total_groups").Int()-int64(nulls); got != want {
			t.Errorf("%s has %d distinct values, want %d", name, got, want)
		}
		for n, top := range f.Get("top_values").Array() {
			if !strings.HasPrefix(groups[n].Get("0").String(), top.Get("value").String()) || top.Get("count").Int() != groups[n].Get("1").Int() {
				t.Errorf("value %d of %s is %.200s, want %.200s", n, name, top.Raw, groups[n].Raw)
			}
		}
	}
	Has(t, p.Call("list_fields", Args{"field": "user_id"}), Args{"fields.#": 1, "fields.0.distinct": 600, "fields.0.top_values.#": 100})
	Has(t, p.Call("list_fields", Args{"field": "trace_attributes.app.tenant"}), Args{"fields.0.top_values.2.truncated": true})
}

func TestThousandsOfRareKeysNeitherHideAUsefulOneNorGrowTheList(t *testing.T) {
	p := New(t)
	var traces [][]trace.Record
	for n := range 200 {
		labels := Args{"zone": fmt.Sprint("z", n%3)}
		for k := range 50 {
			labels[fmt.Sprintf("key.%d.%d", n, k)] = strings.Repeat(`"`, 20)
		}
		traces = append(traces, Trace(Span{Attrs: labels}))
	}
	p.Send(traces...)
	got := p.Call("list_fields", nil)
	Has(t, got, Args{"fields.0.field": "trace_attributes.zone"})
	if size := len(got.Raw); size >= 8000 {
		t.Errorf("the list has %d bytes", size)
	}
	Has(t, p.Call("list_fields", Args{"field": "attributes.key.199.49"}), Args{"fields.0.distinct": 1, "fields.0.coverage": 0.005})
}

func TestAMisspeltFieldGetsTheNearestNames(t *testing.T) {
	p := New(t)
	sendLabelled(p, 3)
	if message := p.Fails(fault.InvalidArgument, "list_fields", Args{"field": "userid"}); !strings.Contains(message, "user_id") {
		t.Errorf("got %q", message)
	}
	if warnings := p.Call("list_fields", Args{"field": "trace_attributes.tenant"}).Get("warnings").Raw; !strings.Contains(warnings, "app.tenant") {
		t.Errorf("got the warnings %s", warnings)
	}
}
