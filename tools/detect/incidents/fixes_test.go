package incidents_test

import (
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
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

		deleteTraces(t, p, others)
		send("stark", "stark", "stark")
		hasOneFix(3)
	})
}

func deleteTraces(t *testing.T, p *Project, ids []trace.ID) {
	t.Helper()
	for _, id := range ids {
		_, err := p.DeleteTrace(t.Context(), id)
		must(t, err)
	}
}
