package detections_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

var unpaid = Args{"output_pattern": "payment failed"}

func create(p *Project, name string, config Args) string {
	group := p.Call("list_detection_groups", nil).Get(`groups.#(name=="Negative").id`).Str
	return p.Call("create_detection", Args{"display_name": name, "group_id": group, "type": "regex", "config": config}).Get("id").Str
}

// settle lets the workers finish.
func settle() { time.Sleep(5 * time.Second) }

func occurrences(p *Project, id string) int64 {
	return p.Call("get_detection_trend", Args{"detection_id": id, "period": "30d"}).Get("total_occurrences").Int()
}

func TestEveryToolCountsTheSameHits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			p, id := New(t), ""
			var sent [][]trace.Record
			hits, flagged := 0, 0
			steps := rapid.SliceOfN(rapid.SampledFrom([]string{"send", "send", "repeat", "read", "reopen", "wait"}), 0, 20).Draw(t, "steps")
			at := rapid.IntRange(0, len(steps)).Draw(t, "created at")
			for n, step := range append(steps, "wait") {
				if n == at {
					id = create(p, "Unpaid", unpaid)
				}
				switch step {
				case "send":
					root, failures := Span{Name: "shop"}, rapid.IntRange(0, 2).Draw(t, "failures")
					for range failures {
						root.Children = append(root.Children, Span{Output: "The payment failed"})
					}
					sent, hits, flagged = append(sent, Trace(root)), hits+failures, flagged+min(failures, 1)
					p.Send(sent[len(sent)-1])
				case "repeat":
					p.Send(sent...)
				case "read":
					p.Found(nil)
				case "reopen":
					p.Reopen()
				case "wait":
					settle()
				}
			}
			Has(t, p.Call("get_detection_status", Args{"detection_id": id}), Args{"backfillStatus": "completed", "backfillProgress": 1})
			Has(t, p.Call("get_detection_trend", Args{"detection_name": "UNPAID"}), Args{"total_occurrences": hits})
			Has(t, p.Call("preview_detection", Args{"type": "regex", "config": unpaid}), Args{"total_count": hits, "trace_count": flagged, "complete": true})
			Has(t, p.Call("search_traces", Args{"detection_name": "unpaid"}), Args{"total": flagged})
			if flagged > 0 {
				Has(t, p.Call("get_project_analytics", Args{"view": "detections", "from": time.Now().Add(-time.Hour), "to": time.Now()}),
					Args{"data.rows": []Args{{"group": "Unpaid", "hitCount": hits, "traceCount": flagged}}})
				Has(t, p.Call("list_incidents", nil), Args{"incidents.#.trace_count": []int{flagged}})
			}
			for _, records := range sent {
				Has(t, p.Call("get_trace_context", Args{"trace_id": ID(records)}), Args{"detections.#": min(len(records)-1, 1)})
			}
		})
	})
}

func TestABackfillReachesBackFourteenDays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, failing := New(t), Span{Output: "payment failed"}
		old := TraceAt(time.Now().Add(-14*24*time.Hour-time.Minute), failing)
		p.Send(old, TraceAt(time.Now().Add(-14*24*time.Hour+time.Minute), failing))
		settle()
		id := create(p, "Unpaid", unpaid)
		if settle(); occurrences(p, id) != 1 {
			t.Errorf("%d occurrences", occurrences(p, id))
		}
		Has(t, p.Call("get_trace_context", Args{"trace_id": ID(old)}), Args{"detections": []string{}})
	})
}

func TestAPausedDetectionKeepsItsHitsAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		id, first := create(p, "Unpaid", unpaid), Trace(Span{Output: "payment failed"})
		for _, step := range []struct {
			change Args
			send   []trace.Record
			want   int64
		}{
			{Args{"description": "Refused cards"}, first, 1},
			{Args{"is_active": false}, Trace(Span{Output: "payment failed twice"}), 1},
			{Args{"display_name": "Renamed"}, first, 1},
			{Args{"is_active": true}, nil, 2},
			{Args{"config": Args{"output_pattern": "twice"}}, nil, 1},
		} {
			step.change["detection_id"] = id
			p.Call("update_detection", step.change)
			p.Send(step.send)
			if settle(); occurrences(p, id) != step.want {
				t.Fatalf("after %v: %d occurrences, want %d", step.change, occurrences(p, id), step.want)
			}
		}
		p.Call("delete_detection", Args{"detection_id": id})
		Has(t, p.Call("list_incidents", nil), Args{"total": 0})
	})
}

func TestChangesToTheDefaultsSurviveARestart(t *testing.T) {
	p := New(t)
	before := p.Call("list_detections", nil).Get("detections")
	p.Call("delete_detection", Args{"detection_id": before.Get("0.id").Str})
	p.Call("update_detection", Args{"detection_id": before.Get("1.id").Str, "is_active": "false"})
	id := create(p, "Hallucination", unpaid)
	p.Reopen()
	Has(t, p.Call("list_detections", nil), Args{"total": 11, "detections.0.is_active": false, "detections.10.id": id})
	message := p.Fails(fault.Conflict, "update_detection", Args{"detection_id": before.Get("1.id").Str, "display_name": " hallucination!"})
	if !strings.Contains(message, id) {
		t.Errorf("%q does not give the id", message)
	}
}

func TestAProjectHoldsFiveHundredDetections(t *testing.T) {
	p := New(t)
	for n := range 500 - p.Call("list_detections", nil).Get("total").Int() {
		create(p, fmt.Sprint("Rule ", n), unpaid)
	}
	group := p.Call("create_detection_group", Args{"name": "More"}).Get("id").Str
	p.Fails(fault.InvalidArgument, "create_detection", Args{"display_name": "One more", "group_id": group, "type": "regex", "config": unpaid})
}

func TestATraceWithNoRootIsJudgedOnceItIsQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		p.Send(Trace(Span{Children: []Span{{Error: "boom"}}})[1:])
		Has(t, p.Call("search_traces", Args{"detection_name": "execution_failed"}), Args{"total": 1, "results.0.incidents.#": 0})
		p.Reopen()
		time.Sleep(time.Minute)
		Has(t, p.Call("list_incidents", nil), Args{"total": 1})
	})
}

func TestAChangeThatExpectsAnotherRevisionIsRefused(t *testing.T) {
	p := New(t)
	id := p.Call("list_detections", nil).Get("detections.0.id").Str
	Has(t, p.Call("update_detection", Args{"detection_id": id, "description": "Mine", "expected_revision": 0}), Args{"revision": 1})
	p.Fails(fault.Conflict, "update_detection", Args{"detection_id": id, "description": "Stale", "expected_revision": 0})
	p.Fails(fault.Conflict, "delete_detection", Args{"detection_id": id, "expected_revision": 0})
	Has(t, p.Call("list_detections", nil), Args{"detections.0.description": "Mine"})
}
