package traces_test

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/fault"
	. "github.com/callboard/callboard/tools/toolstest"
)

func TestAQuestionGathersItsResponsesAndRuns(t *testing.T) {
	p, sent := New(t), Trace(Span{})
	p.Send(sent)
	revision := p.Call("get_trace_context", Args{"trace_id": ID(sent)}).Get("context_revision").Str
	add := func(more Args) string {
		more["trace_id"], more["question"] = ID(sent), "Correct?"
		return p.Call("log_evaluation", more).Get("evaluation_id").Str
	}
	id := add(Args{"run": Args{"status": "FAILED", "judge": "j"}})
	for _, value := range []any{true, "no", 3} {
		add(Args{"response": Args{"source": "ai", "value": value}})
	}
	if add(Args{"span_id": sent[0].ID}) == id {
		t.Error("a span's evaluation has the trace's id")
	}
	Has(t, p.Call("get_trace_context", Args{"trace_id": ID(sent), "context_revision": revision}), Args{"evaluations.total": 2, "evaluations.complete": true})
	Has(t, p.Call("get_trace_evaluations", Args{"trace_id": ID(sent), "evaluation_id": id, "response_offset": 1}), Args{
		"complete": false, "total": 1, "evaluations.0.responses.#.value": []any{"no", 3}, "evaluations.0.runs.0.status": "failed",
	})
	p.Neighbour().Fails(fault.NotFound, "log_evaluation", Args{"trace_id": ID(sent), "question": "Mine?"})
}

func TestEvaluationsDoNotSwampAContext(t *testing.T) {
	p, sent := New(t), Trace(Span{})
	p.Send(sent)
	for range 20 {
		p.Call("log_evaluation", Args{"trace_id": ID(sent), "question": "Why?", "response": Args{"explanation": strings.Repeat("x", 8000)}})
	}
	got := p.Call("get_trace_context", Args{"trace_id": ID(sent)})
	if Has(t, got, Args{"evaluations.complete": false, "returned_span_count": 1}); len(got.Raw) > 60_000 {
		t.Errorf("the reply has %d bytes", len(got.Raw))
	}
}
