package queries_test

import (
	"slices"
	"testing"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
	. "github.com/callboard/callboard/tools/toolstest"
)

// fuzzProject returns a function that calls a tool on a few traces. The call must be answered, or
// refused as invalid.
func fuzzProject(f *testing.F) func(*testing.T, string, Args) {
	p, all := New(f), catalog.All()
	for n := range 6 {
		tool := Span{Name: "lookup", Kind: trace.Tool, Input: `{"order":{"id":7}}`, Error: []string{"", "timed out"}[n%2]}
		p.Send(Trace(Span{Name: "chat", Input: "a refund", Attrs: Args{"size": n, "colors": []string{"red", "blue"}}, Children: []Span{tool}}))
	}
	return func(t *testing.T, name string, arguments Args) {
		encoded, err := wire.Marshal(arguments)
		if err != nil {
			return // The fuzzer made a text that JSON cannot hold.
		}
		at := slices.IndexFunc(all, func(tool *tools.Tool) bool { return tool.Name == name })
		_, err = all[at].Run(t.Context(), tools.Call{Workspace: p.Workspace, Principal: tools.Principal{Project: p.Record()}}, encoded)
		if err != nil && fault.Public(err).Code != fault.InvalidArgument {
			t.Fatalf("%s: %v", name, err)
		}
	}
}

func FuzzWhere(f *testing.F) {
	call := fuzzProject(f)
	f.Add(`[{"field":"trace_attributes.size","operator":">=","value":"2"},{"field":"arguments.order.id","operator":"in","value":[7,"x"]}]`)
	f.Add(`{"logic":"or","children":[{"field":"input","operator":"contains","value":"é"},{"children":[{"field":"model","operator":"is_empty"}]}]}`)
	f.Fuzz(func(t *testing.T, where string) {
		if wire.Valid([]byte(where)) {
			call(t, "aggregate", Args{"rows": "spans", "where": wire.Raw(where)})
			call(t, "search_traces", Args{"where": wire.Raw(where)})
			call(t, "explain_difference", Args{"selection": Args{"where": wire.Raw(where)}})
		}
	})
}

func FuzzMeasuresAndFieldNames(f *testing.F) {
	call := fuzzProject(f)
	f.Add("p99.9(latency_ms)", "attributes.colors")
	f.Add("error_rate", "arguments.order.id")
	f.Add("distinct(score.helpful)", "day")
	f.Add("SUM( trace_attributes.size )", "tool_name")
	f.Fuzz(func(t *testing.T, measure, name string) {
		failed := Args{"where": Args{"field": "has_error", "operator": "=", "value": true}}
		call(t, "aggregate", Args{"rows": "spans", "measures": []string{measure}, "group_by": []string{name}, "order_by": "-" + measure})
		call(t, "explain_difference", Args{"selection": failed, "measure": measure})
		call(t, "list_fields", Args{"field": name})
	})
}
