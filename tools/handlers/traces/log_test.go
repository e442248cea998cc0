package traces_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	. "github.com/callboard/callboard/tools/toolstest"
)

func spanInput(name, id, parent string) Args {
	return Args{"name": name, "span_id": id, "parent_span_id": parent, "start_time": "2026-03-01T12:00:00Z", "end_time": "2026-03-01T12:00:02Z"}
}

func TestLogTraceBuildsATreeAcrossCalls(t *testing.T) {
	p, plan := New(t), spanInput("plan", "00f067aa0ba902b7", "")
	plan["kind"], plan["attributes"] = "llm", `{"model": "m", "input": {"id": 12345678901234567890}}`
	id := p.Call("log_trace", Args{"workflow_name": "review", "tags": "a,b", "input": "Look", "spans": []Args{spanInput("lint", "x", "00F067AA0BA902B7"), plan}}).Get("trace_id").Str
	late := spanInput("fix", "", "x")
	late["end_time"] = "2026-03-01T12:00:09Z"
	Has(t, p.Call("log_trace", Args{"workflow_name": "review", "trace_id": id, "output": "Done", "spans": late}), Args{"span_count": 1})

	got := p.Call("get_trace_context", Args{"trace_id": id})
	Has(t, got, Args{
		"spans.#.name": []string{"review", "agent", "plan", "lint", "fix"}, "span_tree_complete": true,
		"spans.0.duration_ms": 9000, "spans.0.input_value": "Look", "spans.0.output_value": "Done",
		"spans.2.span_id": "00f067aa0ba902b7", "spans.2.model": "m", "spans.4.parent_span_id": got.Get("spans.3.span_id").Str,
	})
	if input := got.Get("spans.2.input_value").Str; !strings.Contains(input, "12345678901234567890") {
		t.Errorf("input %s", input)
	}
	p.Fails(fault.InvalidArgument, "log_trace", Args{"workflow_name": "review", "trace_id": id, "spans": spanInput("again", "x", "")})
	p.Neighbour().Fails(fault.NotFound, "log_trace", Args{"workflow_name": "review", "trace_id": id})
}

func TestLogTraceRefusesABadTraceWhole(t *testing.T) {
	p := New(t)
	for cause, spans := range map[string][]Args{
		"repeats":             {spanInput("a", "x", ""), spanInput("b", "x", "")},
		"no span in the":      {spanInput("a", "x", "nobody")},
		"its own ancestor":    {spanInput("a", "", "x"), spanInput("b", "x", "y"), spanInput("c", "y", "x")},
		"start_time is requi": {{"name": "a"}},
	} {
		if got := p.Fails(fault.InvalidArgument, "log_trace", Args{"workflow_name": "w", "spans": spans}); !strings.Contains(got, cause) {
			t.Errorf("%q does not say %q", got, cause)
		}
	}
	p.Edit(func(record *directory.Project) { record.Archived = true })
	p.Fails(fault.Conflict, "log_trace", Args{"workflow_name": "w"})
	Has(t, p.Call("search_traces", nil), Args{"total": 0})
}

func TestCallsThatAddToATraceAtOnceAllCount(t *testing.T) {
	p := New(t)
	id := p.Call("log_trace", Args{"workflow_name": "review", "spans": spanInput("first", "", "")}).Get("trace_id").Str
	var calls sync.WaitGroup
	for n := range 16 {
		calls.Go(func() {
			if _, err := p.Try("log_trace", Args{"workflow_name": "review", "trace_id": id, "tags": fmt.Sprint("tag", n), "spans": spanInput("part", "", "")}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	Has(t, p.Call("get_trace_context", Args{"trace_id": id}), Args{"span_count": 19, "tags.#": 16})
}
