package incidents_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	. "github.com/callboard/callboard/tools/toolstest"
)

var march = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func TestTracesAreGroupedByTheirDeepestError(t *testing.T) {
	p := New(t)
	for day := range 12 {
		charge := Span{Name: "charge", Error: fmt.Sprint("timeout on order ", day)}
		p.Send(TraceAt(march.AddDate(0, 0, day), Span{Name: "shop", Error: fmt.Sprint("varies ", strings.Repeat("x", day)), Children: []Span{charge}}))
	}
	p.Send(TraceAt(march, Span{Name: "Mail", Error: "bounced"}), TraceAt(march, Span{Name: "shop"}))
	all := p.Call("list_incidents", nil)
	Has(t, all, Args{
		"incidents.#.trace_count": []int{12, 1}, "incidents.#.severity": []string{"critical", "low"},
		"incidents.0.title": `charge fails in shop: "timeout on order #"`, "incidents.0.last_seen": "2026-03-12T00:00:00.000Z",
	})
	Has(t, p.Call("list_incidents", Args{"from": "2026-03-05", "to": "2026-03-06"}), Args{"incidents.#.trace_count": []int{12}})
	Has(t, p.Call("list_incidents", Args{"workflow_name": "mail"}), Args{"incidents.#.trace_count": []int{1}})
	id := all.Get("incidents.0.incident_id").Str
	Has(t, p.Call("list_incident_traces", Args{"incident_id": id, "offset": 10}), Args{"total": 12, "traces.#": 2, "traces.1.start_ts": "2026-03-01T00:00:00.000Z"})
	p.Neighbour().Fails(fault.NotFound, "get_incident", Args{"incident_id": id})
}

func TestAPayloadIsReadInPieces(t *testing.T) {
	p := New(t)
	failing, passing := Trace(Span{Error: "no", Input: strings.Repeat("é", 20_000) + "end"}), Trace(Span{})
	p.Send(failing, passing)
	arguments := Args{"incident_id": p.Call("list_incidents", nil).Get("incidents.0.incident_id").Str, "trace_id": ID(failing), "span_id": failing[0].ID}
	Has(t, p.Call("get_incident_span_payload", arguments), Args{"truncated": true, "next_char_offset": 20_000, "error_message": "no"})
	arguments["char_offset"] = 20_000
	Has(t, p.Call("get_incident_span_payload", arguments), Args{"truncated": false, "input_value": "end"})
	arguments["trace_id"], arguments["span_id"] = ID(passing), passing[0].ID
	p.Fails(fault.NotFound, "get_incident_span_payload", arguments)
}
