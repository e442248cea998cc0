package queries_test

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

// turnOf returns the nth turn of a session, which started n seconds after an hour ago.
func turnOf(session string, n int, input, output string, steps ...Span) []trace.Record {
	start := time.Now().Add(time.Duration(n)*time.Second - time.Hour)
	return TraceAt(start, Span{Input: input, Output: output, Attrs: Args{"session.id": session}, Children: steps})
}

func TestAConversationHasEachTurnWithWhatIsKnownOfIt(t *testing.T) {
	p := New(t)
	first := turnOf("s1", 1, `[{"role":"user","content":"Is it paid?"}]`, "Yes.")
	second := turnOf("s1", 2,
		`[{"role":"user","content":"Is it paid?"},{"role":"assistant","content":"Yes."},{"role":"user","content":"Refund it."}]`, "I could not.",
		Span{Kind: trace.Tool, Name: "find", At: 1}, Span{Kind: trace.Tool, Name: "refund", At: 2, Error: "declined"},
		Span{Kind: trace.LLM, At: 3, Attrs: Args{"llm.token_count.prompt": 9, "llm.cost.total": 0.25}})
	p.Send(second, turnOf("s2", 0, "Other", "Other"), first)
	for _, score := range []float64{1, 0} {
		p.Call("log_evaluation", Args{"trace_id": ID(first), "question": "helpful", "response": Args{"score": score}})
	}
	got := p.Call("get_conversation", Args{"session_id": "s1"})
	Has(t, got, Args{
		"total_turns": 2, "next_offset": nil, "turns.#.trace_id": []string{ID(first), ID(second)},
		"turns.#.user": []string{"Is it paid?", "Refund it."}, "turns.#.assistant": []string{"Yes.", "I could not."},
		"turns.#.status": []string{"success", "error"}, "turns.#.cost_usd": []float64{0, 0.25},
		"turns.0.tools": []string{}, "turns.1.tools.#.name": []string{"find", "refund"}, "turns.1.tools.#.status": []string{"success", "error"},
		"turns.#.scores": []Args{{"helpful": 0.5}, {}}, "turns.0.detections": []string{},
	})
	if names := Strings(got.Get("turns.1.detections")); !slices.Contains(names, "Execution Failed") {
		t.Errorf("the failed turn has the detections %v", names)
	}
	p.Fails(fault.NotFound, "get_conversation", Args{"session_id": "s3"})
	p.Neighbour().Fails(fault.NotFound, "get_conversation", Args{"session_id": "s1"})
}

func TestPagesOfAConversationHoldEveryTurnOnceWithinTheirSize(t *testing.T) {
	p := New(t)
	var want []string
	for n := range 40 {
		want = append(want, fmt.Sprint("question ", n))
		p.Send(turnOf("s", n, want[n], strings.Repeat("word ", 20*n)))
	}
	for _, page := range []Args{{"limit": 7, "max_bytes": 900_000}, {"limit": 200, "max_bytes": 6000}} {
		var got []string
		for page["session_id"], page["offset"] = "s", 0; page["offset"] != nil; {
			reply := p.Call("get_conversation", page)
			if len(reply.Raw) > page["max_bytes"].(int) || strings.Contains(reply.Raw, "truncated") {
				t.Fatalf("%v gives %d bytes: %.200s", page, len(reply.Raw), reply.Raw)
			}
			got, page["offset"] = append(got, Strings(reply.Get("turns.#.user"))...), reply.Get("next_offset").Value()
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v gives %v", page, got)
		}
	}
}

func TestATurnLargerThanThePageIsCutAndMarked(t *testing.T) {
	p := New(t)
	p.Send(turnOf("s", 0, "Write it out.", strings.Repeat(`é"`, 50_000), slices.Repeat([]Span{{Kind: trace.Tool}}, 500)...), turnOf("s", 1, "Thanks.", ""))
	got := p.Call("get_conversation", Args{"session_id": "s", "max_bytes": 5000, "limit": 1})
	Has(t, got, Args{"turns.0.user": "Write it out.", "turns.0.truncated": true, "next_offset": 1})
	if size := len(got.Raw); size > 5000 || size < 2500 {
		t.Errorf("the reply has %d bytes", size)
	}
	Has(t, p.Call("get_conversation", Args{"session_id": "s", "max_bytes": 1}), Args{"turns.#": 1, "next_offset": 1})
}
