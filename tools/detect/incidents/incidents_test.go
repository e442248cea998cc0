package incidents_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/shift"
	. "github.com/callboard/callboard/tools/toolstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load returns the project's incidents once the index has caught up. Their view is closed.
func load(t *testing.T, p *Project) *incidents.Set {
	t.Helper()
	view, err := p.View(t.Context())
	must(t, err)
	defer view.Close()
	set, err := incidents.Load(t.Context(), p.Workspace, view.View)
	must(t, err)
	return set
}

// hasIncidents checks the project's incidents, each given as its count and its title.
func hasIncidents(t *testing.T, p *Project, want ...string) {
	t.Helper()
	var got []string
	for _, i := range load(t, p).All() {
		got = append(got, fmt.Sprint(i.Count, " ", i.Title()))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// detect creates a detection of outputs that match a pattern.
func detect(p *Project, name, pattern string) {
	group := p.Call("list_detection_groups", nil).Get(`groups.#(name=="Negative").id`).Str
	p.Call("create_detection", Args{"display_name": name, "group_id": group, "type": "regex", "config": Args{"output_pattern": pattern}})
}

func call(tool, output, failure string) Span {
	return Span{Name: "run_tool", Kind: trace.Tool, Attrs: Args{"tool.name": tool}, Input: "{}", Output: output, Error: failure}
}

// failing returns a trace of the workflow shop that ends with a step's error.
func failing(step Span) []trace.Record {
	return Trace(Span{Name: "shop", Error: "the agent failed: " + step.Error, Children: []Span{step}})
}

func TestAnIncidentCountsItsTracesAndItsWorkflows(t *testing.T) {
	p := New(t)
	send := func(minutesAgo int, workflow, failure string) trace.ID {
		sent := TraceAt(time.Now().Add(-time.Duration(minutesAgo)*time.Minute), Span{Name: workflow, Error: failure, Children: []Span{{Name: "pay", Error: failure}}})
		p.Send(sent)
		return sent[0].TraceID
	}
	send(9, "shop", "") // Before the first failure, so not counted as traffic.
	older, newer := send(8, "shop", "order 17 timed out"), send(6, "shop", "order 42 timed out")
	send(5, "shop", "")
	send(4, "returns", "order 17 timed out")

	all := load(t, p).All()
	if len(all) != 2 || all[0].Workflow != "returns" {
		t.Fatalf("got %+v", all)
	}
	if shop := all[1]; shop.Step != "pay" || shop.Template != "order # timed out" || shop.Count != 2 || shop.WorkflowTraces != 3 ||
		shop.Examples[0].Trace != newer || shop.Examples[1].Trace != older {
		t.Errorf("got %+v", shop)
	}
}

func TestModelsShareAnIncidentAndToolsDoNot(t *testing.T) {
	p := New(t)
	for _, model := range []string{"gpt-4o", "command-r"} {
		p.Send(failing(Span{Name: "chat " + model, Kind: trace.LLM, Attrs: Args{"llm.model_name": model}, Error: "no access to " + model}))
	}
	p.Send(failing(call("pay", "", "timeout")), failing(call("ship", "", "timeout")))
	hasIncidents(t, p, `1 pay fails in shop: "timeout"`, `1 ship fails in shop: "timeout"`, `2 chat fails in shop: "no access to #"`)
}

func TestCuredErrorsAreAnIncidentOfTheirOwnAndHideNoDetection(t *testing.T) {
	p := New(t)
	detect(p, "Rude", "go away")
	retry := call("pay", "paid", "")
	retry.At = time.Second
	p.Send(failing(call("pay", "", "timeout")))
	p.Send(Trace(Span{Name: "shop", Output: "Paid, now go away.", Takes: 2 * time.Second, Children: []Span{call("pay", "", "timeout"), retry}}))
	hasIncidents(t, p, "1 Rude in shop", `1 pay fails in shop, and a retry cures it: "timeout"`, `1 pay fails in shop: "timeout"`)
}

func TestADetectionHasAnIncidentForEachToolThatItFlags(t *testing.T) {
	p := New(t)
	detect(p, "Stale", "stale")
	p.Send(Trace(Span{Name: "shop", Children: []Span{call("rates", "stale", "")}}))
	p.Send(Trace(Span{Name: "shop", Children: []Span{call("rates", "stale", ""), call("stock", "stale", "")}}))
	hasIncidents(t, p, "1 Stale in shop, at stock", "2 Stale in shop, at rates")
}

func TestAChangeHoldsTheTracesOfItsSegmentAndPeriodThatShowIt(t *testing.T) {
	p, start := New(t), time.Now().Add(-time.Hour)
	send := func(minute int, workflow, tenant string, takes time.Duration) string {
		sent := TraceAt(start.Add(time.Duration(minute)*time.Minute), Span{Name: workflow, Attrs: Args{"tenant": tenant}, Children: []Span{{Name: "search", Takes: takes}}})
		p.Send(sent)
		return ID(sent)
	}
	send(0, "shop", "acme", time.Minute)
	shown := send(10, "shop", "acme", time.Minute)
	send(11, "shop", "acme", time.Millisecond)
	send(12, "shop", "globex", time.Minute)
	send(13, "mail", "acme", time.Minute)
	send(30, "shop", "acme", time.Minute)
	change := changes.Change{
		ID: ident.New(0), Workflow: "shop", Segment: []fixes.Condition{{Field: "trace_attributes.tenant", Value: "acme"}},
		Signals: []changes.Signal{{Kind: shift.StepLatency, Subject: "search", Threshold: 5000}},
		Period:  changes.Period{Since: wire.At(start.Add(5 * time.Minute)), Until: wire.At(start.Add(20 * time.Minute))},
	}
	p.Reopen(func() {
		must(t, p.Update(t.Context(), func(b *persistence.Batch) error {
			change.Put(b, p.ID)
			return nil
		}))
	})
	id := change.ID.String()
	hasIncidents(t, p, "1 search slowed down in shop where trace_attributes.tenant = acme")
	Has(t, p.Call("list_incidents", Args{"kind": "change", "from": start.Format(time.RFC3339)}), Args{"incidents.#.incident_id": []string{id}})
	Has(t, p.Call("list_incidents", Args{"kind": "error"}), Args{"total": 0})
	Has(t, p.Call("list_incident_traces", Args{"incident_id": id}), Args{"traces.#.trace_id": []string{shown}})
	Has(t, p.Call("list_incident_spans", Args{"incident_id": id, "trace_id": shown}), Args{"total": 2})
	Has(t, p.Call("search_traces", whereIncident(id)), Args{"results.#.trace_id": []string{shown}, "results.0.incidents.0.incident_id": id})
}

func whereIncident(id string) Args {
	return Args{"where": []Args{{"field": "incident_id", "operator": "=", "value": id}}}
}
