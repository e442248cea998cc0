package rootcause_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/rootcause"
	. "github.com/callboard/callboard/tools/toolstest"
)

const failure = "ledger is locked"

// charge returns a tool's span, which fails with a message unless that is empty.
func charge(message string) []Span {
	return []Span{{Name: "charge", Kind: trace.Tool, Error: message}}
}

// find sends 120 traces, a minute apart, and returns the causes of the failure. Each 40 have their
// own release, and the tenants a, b and c take turns.
func find(t *testing.T, steps func(n int, tenant string) []Span) *rootcause.Result {
	t.Helper()
	p, origin := New(t), time.Now().Add(-24*time.Hour)
	var traces [][]trace.Record
	for n := range 120 {
		tenant := string(rune('a' + n%3))
		root := Span{Name: "pay", Attrs: Args{"service.version": fmt.Sprint("1.", n/40), "app.tenant": tenant}, Children: steps(n, tenant)}
		traces = append(traces, TraceAt(origin.Add(time.Duration(n)*time.Minute), root))
	}
	p.Send(traces...)
	view, err := p.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	set, err := incidents.Load(t.Context(), p.Workspace, view.View)
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range set.All() {
		if i.Template == failure {
			result, err := rootcause.Find(t.Context(), p.Workspace, view.View, set, i)
			if err != nil {
				t.Fatal(err)
			}
			return result
		}
	}
	t.Fatal("the failure has no incident")
	return nil
}

func TestAnErrorIsComparedWithTheTracesInWhichItsStepPassed(t *testing.T) {
	for _, c := range []struct {
		name  string
		steps func(n int, tenant string) []Span
		want  string
	}{
		{"a tenant whose calls fail", func(_ int, tenant string) []Span {
			return charge(map[string]string{"b": failure}[tenant])
		}, "[{{trace_attributes.app.tenant  b} 1 0}]"},
		{"the only tenant that reaches the step", func(n int, tenant string) []Span {
			if tenant != "b" {
				return nil
			}
			return charge(map[int]string{0: failure}[n%2])
		}, "[]"},
		{"an outage that each tenant sees in other words", func(n int, tenant string) []Span {
			if n < 50 || n >= 110 {
				return charge("")
			}
			return charge(map[string]string{"a": failure, "b": "no route to host", "c": "timed out"}[tenant])
		}, "[]"},
		{"a step that has failed since a release added it", func(n int, _ string) []Span {
			if n < 80 {
				return nil
			}
			return charge(failure)
		}, "[{{version  1.2} 1 0}]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := fmt.Sprint(find(t, c.steps).Causes); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnOutageHasItsPeriodAndClearsTheReleaseBeforeIt(t *testing.T) {
	r := find(t, func(n int, _ string) []Span { return charge(map[int]string{3: failure}[n/20]) })
	if len(r.Causes) > 0 || time.Duration(r.End-r.Onset) != 19*time.Minute || r.Affected != 20 || r.Baseline != 100 {
		t.Errorf("got %+v", r)
	}
	if len(r.Cleared) != 1 || r.Cleared[0].Value != "1.1" || r.Cleared[0].Passed != 20 {
		t.Errorf("cleared %+v", r.Cleared)
	}
}
