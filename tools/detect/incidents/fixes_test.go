package incidents_test

import (
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestAFixFollowsItsIncidentWhenTemplatesMergeAndComeApart(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		send := func(tenants ...string) (ids []trace.ID) {
			for _, tenant := range tenants {
				sent := failing(call("pay", "", "no account for "+tenant))
				p.Send(sent)
				ids = append(ids, sent[0].TraceID)
			}
			time.Sleep(time.Minute)
			return ids
		}
		first := send("acme", "acme", "acme")
		card := p.Call("triage_list", nil).Get("triage_cards.0")
		fix, formerID := card.Get("triage_id").Str, card.Get("incident_id").Str
		hasOneFix := func(traces int) {
			t.Helper()
			Has(t, p.Call("triage_list", nil), Args{"triage_cards.#.triage_id": []string{fix}, "triage_cards.0.linked_trace_ids.#": traces})
			Has(t, p.Call("list_incidents", nil), Args{"incidents.#.triage_id": []string{fix}, "incidents.#.trace_count": []int{traces}})
		}

		others := send("globex", "initech", "hooli", "umbrella")
		hasOneFix(7)
		Has(t, p.Call("get_incident", Args{"incident_id": formerID}), Args{"title": `pay fails in shop: "no account for #"`})
		Has(t, p.Call("search_traces", whereIncident(formerID)), Args{"total": 3})

		deleteTraces(t, p, first)
		time.Sleep(time.Minute)
		hasOneFix(4)
		presentID := p.Call("get_incident", Args{"incident_id": formerID}).Get("incident_id").Str
		Has(t, p.Call("triage_get", Args{"triage_id": fix}), Args{"incident_id": presentID})
		Has(t, p.Call("search_traces", whereIncident(presentID)), Args{"total": 4})

		deleteTraces(t, p, others)
		send("stark", "stark", "stark")
		hasOneFix(3)
	})
}

func deleteTraces(t *testing.T, p *Project, ids []trace.ID) {
	t.Helper()
	_, err := p.Spans.Delete(t.Context(), ids, wire.Latest)
	must(t, err)
}

func TestAFixOfTheFirstReleaseCoversItsOwnTracesAndNoOtherTool(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		detect(p, "Stale", "stale")
		send := func(tool string, count int) (last []trace.Record) {
			for range count {
				last = Trace(Span{Name: "shop", Children: []Span{call(tool, "stale", "")}})
				p.Send(last)
			}
			time.Sleep(time.Minute)
			return last
		}
		old := send("rates", 1)

		// Give the trace the signature and the fix that the first release would have stored.
		legacy := "shop\x00" + load(t, p).All()[0].Detected.Key() + "\x00\x00"
		formerID := ident.Derive(p.ID, "incident "+legacy)
		view, err := p.View(t.Context())
		must(t, err)
		row, _ := view.Row(old[0].TraceID)
		view.Close()
		update := index.AggregateUpdate{Trace: row.Trace, Updated: row.Updated, Aggregates: []index.Aggregate{{Dimension: index.Incidents, Name: legacy}}}
		must(t, p.Index.AddAggregates(t.Context(), []index.AggregateUpdate{update}, nil))
		fix := fixes.Fix{ID: incidents.FixID(formerID), Incident: formerID, Workflow: "shop"}
		must(t, p.Fixes.Create(t.Context(), fix, fixes.Content{}, "test", fixes.Investigation{}))

		late := old[1] // A late span has the trace indexed again.
		late.ID = trace.NewSpanID()
		p.Send([]trace.Record{late})
		send("rates", 3)
		Has(t, p.Call("triage_list", nil), Args{"triage_cards.#.linked_trace_ids.#": []int{4}})
		Has(t, p.Call("get_incident", Args{"incident_id": formerID.String()}), Args{"trace_count": 4, "triage_id": fix.ID.String()})

		deleteTraces(t, p, []trace.ID{row.Trace})
		send("stock", 5)
		Has(t, p.Call("list_incidents", nil), Args{"incidents.#.trace_count": []int{5, 3}, "incidents.1.triage_id": fix.ID.String()})
		Has(t, p.Call("triage_list", nil), Args{"triage_cards.#": 2})
	})
}

func TestDraftsOfTheFirstReleaseAllStayWhenTheirIncidentsMerge(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		for n, tenant := range []string{"acme", "globex", "initech", "hooli"} {
			if n < 2 {
				id := ident.Derive(p.ID, "incident shop\x00\x00pay\x00no account for "+tenant)
				fix := fixes.Fix{ID: incidents.FixID(id), Incident: id, Workflow: "shop", Basis: &fixes.Basis{Failing: 3, Traces: 3}}
				must(t, p.Fixes.Create(t.Context(), fix, fixes.Content{}, "test", fixes.Investigation{}))
			}
			p.Send(failing(Span{Name: "pay", Error: "no account for " + tenant}))
		}
		time.Sleep(time.Minute)
		Has(t, p.Call("triage_list", nil), Args{"triage_cards.#.linked_trace_ids.#": []int{4, 4}})
	})
}
