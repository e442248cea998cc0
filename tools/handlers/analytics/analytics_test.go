package analytics_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	. "github.com/callboard/callboard/tools/toolstest"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// run is a trace as the scan knows it.
type run struct {
	records              []trace.Record
	workflow             string
	hour, millis, tokens int
	failures             int
}

func newRun(t *rapid.T) *run {
	r := &run{
		workflow: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "workflow"), hour: rapid.IntRange(-30, 60).Draw(t, "hour"),
		millis: rapid.IntRange(100, 1e7).Draw(t, "millis"), tokens: rapid.IntRange(1, 9999).Draw(t, "tokens"),
	}
	usage := Args{"llm.model_name": "m", "llm.token_count.prompt": r.tokens, "llm.cost.total": float64(r.tokens) / 1000}
	r.records = TraceAt(monday.Add(time.Duration(r.hour)*time.Hour), Span{
		Name: r.workflow, Takes: time.Duration(r.millis) * time.Millisecond, Children: []Span{{Kind: trace.LLM, Attrs: usage}},
	})
	return r
}

func checkKPIs(t *rapid.T, p *Project, runs []*run) {
	window := Args{"from": "2026-03-02", "to": "2026-03-04", "workflow_name": rapid.SampledFrom([]string{"", "a"}).Draw(t, "only")}
	view := func(name string) Args {
		return Args{"from": window["from"], "to": window["to"], "workflow_name": window["workflow_name"], "view": name}
	}
	var millis []int
	var failed, failures, tokens, firstDay int
	for _, r := range runs {
		if r.hour >= 0 && r.hour < 48 && (window["workflow_name"] == "" || r.workflow == "a") {
			millis, failed, failures, tokens = append(millis, r.millis), failed+min(r.failures, 1), failures+r.failures, tokens+r.tokens
			firstDay += 1 - r.hour/24
		}
	}
	got := p.Call("get_project_analytics", window).Get("data.current")
	Has(t, got, Args{"trace_count": len(millis), "error_count": failed})
	Has(t, p.Call("get_project_analytics", view("timeseries")), Args{"data.points.#.traceCount": []int{firstDay, len(millis) - firstDay}})
	if len(millis) == 0 {
		Has(t, got, Args{"total_tokens": nil, "latency_ms.p50": nil})
		return
	}
	Has(t, got, Args{"total_tokens": tokens, "total_cost_usd": float64(tokens) / 1000})
	Has(t, p.Call("get_project_analytics", view("models")), Args{"data.rows.0.totalTokens": tokens, "data.rows.0.callCount": len(millis)})
	if failures > 0 {
		Has(t, p.Call("get_project_analytics", view("tools")), Args{"data.rows.0.errorCount": failures, "data.rows.0.averageDurationMs": 100})
	}
	slices.Sort(millis)
	for _, percent := range []int{50, 95, 99} {
		rank, fraction := math.Modf(float64(percent*(len(millis)-1)) / 100)
		want := float64(millis[int(rank)])*(1-fraction) + float64(millis[min(int(rank)+1, len(millis)-1)])*fraction
		if cut := got.Get(fmt.Sprint("latency_ms.p", percent)).Num; math.Abs(cut-want) > 1e-5 {
			t.Fatalf("p%d is %v, want %v", percent, cut, want)
		}
	}
}

func TestAnalyticsEqualAPlainScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := New(t)
		var runs []*run
		pick := func() *run {
			if len(runs) == 0 {
				t.Skip("no traces yet")
			}
			return runs[rapid.IntRange(0, len(runs)-1).Draw(t, "trace")]
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				for range rapid.IntRange(1, 5).Draw(t, "traces") {
					runs = append(runs, newRun(t))
					p.Send(runs[len(runs)-1].records)
				}
			},
			"send again": func(*rapid.T) { p.Send(pick().records) },
			"late failure": func(*rapid.T) {
				r := pick()
				late := TraceAt(r.records[0].Start.Go(), Span{Kind: trace.Tool, Error: "no"})
				late[0].TraceID, late[0].Parent = r.records[0].TraceID, r.records[0].ID
				r.failures++
				p.Send(late)
			},
			"delete": func(t *rapid.T) {
				gone := pick()
				if _, err := p.Spans.Delete(context.Background(), []trace.ID{gone.records[0].TraceID}, wire.Latest); err != nil {
					t.Fatal(err)
				}
				runs = slices.DeleteFunc(runs, func(r *run) bool { return r == gone })
			},
			"reopen": func(*rapid.T) { p.Reopen() },
			"check":  func(t *rapid.T) { checkKPIs(t, p, runs) },
		})
	})
}

func TestBucketsAreUTCAndWeeksStartOnMonday(t *testing.T) {
	p := New(t)
	p.Send(TraceAt(monday.Add(-time.Nanosecond), Span{}), TraceAt(monday, Span{}), TraceAt(monday.Add(time.Minute), Span{}))
	Has(t, p.Call("get_project_analytics", Args{"view": "timeseries", "granularity": "week", "from": "2026-02-25", "to": "2026-03-09"}),
		Args{"data.points.#.date": []string{"2026-02-23", "2026-03-02"}, "data.points.#.traceCount": []int{1, 2}})
	Has(t, p.Call("get_project_analytics", Args{"view": "timeseries", "granularity": "hour", "from": "2026-03-02T05:00+05:30", "to": "2026-03-02T00:00:30Z"}),
		Args{"data.points.#.date": []string{"2026-03-01T23:00:00.000Z", "2026-03-02T00:00:00.000Z"}, "data.points.#.traceCount": []int{1, 1}})
}

func TestSumsSurviveAbsurdDurations(t *testing.T) {
	p, centuries := New(t), 200*365*24*time.Hour
	for range 3 {
		p.Send(TraceAt(monday, Span{Takes: centuries}))
	}
	Has(t, p.Call("get_project_analytics", Args{"view": "time", "from": "2026-03-02", "to": "2026-03-03"}),
		Args{"data.rows.0.totalDurationMs": 3 * centuries.Milliseconds()})
	p.Fails(fault.InvalidArgument, "get_project_analytics", Args{"from": "0001-01-01", "to": "9999-01-01"})
}
