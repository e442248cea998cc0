package explain_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/explain"
	"github.com/callboard/callboard/tools/query/measure"
	. "github.com/callboard/callboard/tools/toolstest"
)

// run is one of 240 traces, a minute apart. Each 80 have their own release: 1.0, 1.1 and 1.2.
type run struct {
	*rand.Rand
	n             int
	tenant, input string
	steps         []Span
	affected      bool
}

func (r *run) call(tool, arguments string, takes time.Duration) {
	takes += time.Duration(r.Int64N(int64(takes) / 2))
	r.steps = append(r.steps, Span{Name: tool, Kind: trace.Tool, Input: arguments, At: time.Duration(len(r.steps)+1) * time.Second, Takes: takes})
}

var origin = time.Now().Add(-24 * time.Hour).Truncate(time.Second)

func startOf(n int) time.Time { return origin.Add(time.Duration(n) * time.Minute) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func where(field string, value any) *condition.Condition {
	return must(condition.FromRules(condition.Rule{Field: field, Operator: "=", Value: value}))
}

// diagnose sends a scenario's traces, and returns the causes of the affected ones as text.
func diagnose(t *testing.T, p explain.Problem, scenario func(*run)) string {
	project, random := New(t), rand.New(rand.NewPCG(3, 4))
	var traces [][]trace.Record
	for n := range 240 {
		r := &run{Rand: random, n: n, tenant: []string{"north", "south", "east"}[random.IntN(3)], input: "Hello"}
		scenario(r)
		traces = append(traces, TraceAt(startOf(n), Span{Name: "desk", Input: r.input, Takes: time.Minute, Children: r.steps, Attrs: Args{
			"service.version": fmt.Sprint("1.", n/80), "app.tenant": r.tenant, "test.outcome": fmt.Sprint(r.affected),
		}}))
	}
	project.Send(traces...)
	reader := must(query.Open(t.Context(), project.Workspace))
	defer reader.Close()
	p.Traces = must(reader.Filter(t.Context(), where("trace_attributes.test.outcome", "true")))
	var causes []string
	for _, cause := range must(explain.Diagnose(t.Context(), project.Workspace, reader, p)).Causes {
		causes = append(causes, fmt.Sprint(cause.Field, " ", cause.Operator, " ", cause.Value))
	}
	return strings.Join(causes, "; ")
}

func TestWhatAProblemBringsAboutIsNotItsCause(t *testing.T) {
	fetch := &explain.Step{Field: "tool_name", Name: "fetch"}
	since := func(n int, figure string, level column.Level) *explain.Change {
		return &explain.Change{Since: wire.Time(startOf(n).UnixNano()), Until: wire.Latest, Measure: new(must(measure.Parse(figure, level)))}
	}
	for _, c := range []struct {
		name     string
		problem  explain.Problem
		scenario func(*run)
		want     string
	}{
		{"a fallback after a silent failure", explain.Problem{Step: fetch}, func(r *run) {
			r.call("fetch", `{}`, time.Millisecond)
			r.affected = r.tenant == "east" && r.IntN(2) == 0
			if r.affected {
				r.call("page_staff", `{"urgent":true}`, time.Millisecond)
			}
		}, "trace_attributes.app.tenant = east"},
		{"the answer to a complaint", explain.Problem{InInput: true}, func(r *run) {
			r.affected = r.tenant == "east" && r.IntN(2) == 0
			if r.affected {
				r.call("page_staff", `{"urgent":true}`, time.Millisecond)
			}
		}, "trace_attributes.app.tenant = east"},
		{"the later calls of a loop", explain.Problem{Step: fetch, Repeats: true}, func(r *run) {
			r.affected = r.tenant == "east" && r.IntN(2) == 0
			for page := 0; page == 0 || r.affected && page < 12; page++ {
				r.call("fetch", fmt.Sprintf(`{"page":%d}`, page), time.Millisecond)
			}
		}, "trace_attributes.app.tenant = east"},
		{"the extra calls of a release", explain.Problem{Change: since(160, "avg(tool_call_count)", column.Traces)}, func(r *run) {
			r.affected = r.n >= 160 && r.IntN(2) == 0
			for page := 0; page == 0 || r.affected && page < 6; page++ {
				r.call("fetch", fmt.Sprintf(`{"page":%d}`, page), time.Millisecond)
			}
		}, "version = 1.2"},
		{"a step that a change brings", explain.Problem{Change: since(110, "avg(tool_call_count)", column.Traces)}, func(r *run) {
			r.call("fetch", `{}`, time.Millisecond)
			r.affected = r.n >= 110 && r.tenant == "east" && r.IntN(5) > 0
			if r.affected {
				r.call("page_staff", `{}`, time.Millisecond)
			}
		}, "trace_attributes.app.tenant = east"},
		{"a slow step's own argument is a cause", explain.Problem{
			Scope: query.Selection{Level: column.Spans, Where: where("step", "fetch")}, Change: since(110, "avg(latency_ms)", column.Spans),
		}, func(r *run) {
			shelf, takes := 'a'+r.IntN(3), 20*time.Millisecond
			r.affected = r.n >= 110 && shelf == 'b'
			if r.affected {
				takes *= 9
			}
			r.call("fetch", fmt.Sprintf(`{"shelf":"%c"}`, shelf), takes)
		}, "arguments.shelf = b"},
		{"a long input is a cause", explain.Problem{}, func(r *run) {
			r.input = strings.Repeat("word ", 100*r.IntN(10)) + "?"
			r.affected = len(r.input) > 3000
		}, "user_input_bytes >= 3001"},
		{"the length of a short input is not", explain.Problem{}, func(r *run) {
			r.affected = r.IntN(4) == 0
			if r.affected {
				r.input = "Good afternoon to you"
			}
		}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := diagnose(t, c.problem, c.scenario); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
