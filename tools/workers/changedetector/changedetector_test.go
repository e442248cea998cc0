package changedetector_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/query/concealed"
	"github.com/callboard/callboard/tools/toolstest"
)

const (
	runCount = 160
	onset    = 100
	interval = time.Hour
)

// run is one request to a help desk, which a test may spoil before it becomes a trace.
type run struct {
	n                       int
	workflow, tenant        string
	tokens, cached          int
	lookup                  time.Duration
	documents, answer, fail string
	skipsCheck              bool
}

// week returns the traces of a workflow in order of start, ending about now.
func week(spoil func(*run)) (traces [][]trace.Record) {
	random := rand.New(rand.NewPCG(1, 2))
	jitter := func() float64 { return math.Exp(random.NormFloat64() / 10) }
	for n := range runCount {
		r := run{
			n: n, workflow: "desk", tenant: []string{"north", "south"}[random.IntN(2)], tokens: int(1000 * jitter()), cached: 800,
			lookup:    time.Duration(jitter() * float64(200*time.Millisecond)),
			documents: fmt.Sprintf(`{"hits":[{"text":"Open daily.","score":%.2f}]}`, 0.8*jitter()), answer: `{"open":true}`,
		}
		spoil(&r)
		traces = append(traces, r.records())
	}
	return traces
}

func startOf(n int) time.Time {
	return time.Now().Truncate(24 * time.Hour).Add(time.Duration(n-runCount) * interval)
}

func (r run) records() []trace.Record {
	steps := []toolstest.Span{{Name: "search_help", Kind: trace.Tool, Input: "{}", Output: r.documents, Takes: r.lookup, Error: r.fail}}
	if !r.skipsCheck {
		steps = append(steps, toolstest.Span{Name: "check_hours", Kind: trace.Tool, At: r.lookup, Output: "fine"})
	}
	steps = append(steps, toolstest.Span{Name: "chat", Kind: trace.LLM, At: r.lookup + time.Second, Output: r.answer, Attrs: toolstest.Args{
		"llm.token_count.prompt": r.tokens, "llm.token_count.prompt_details.cache_read": r.cached,
	}})
	return toolstest.TraceAt(startOf(r.n), toolstest.Span{
		Name: r.workflow, Kind: trace.Agent, Input: "Are you open?", Output: r.answer, Takes: r.lookup + 2*time.Second,
		Attrs: toolstest.Args{"tenant": r.tenant}, Children: steps,
	})
}

// since applies spoil to the runs from the onset on.
func since(spoil func(*run)) func(*run) {
	return func(r *run) {
		if r.n >= onset {
			spoil(r)
		}
	}
}

// send ingests traces, and lets the detector examine them.
func send(p *toolstest.Project, traces [][]trace.Record) {
	p.Send(traces...)
	time.Sleep(2 * time.Second)
}

// current returns the project's changes that are not withdrawn.
func current(t *testing.T, p *toolstest.Project) []*changes.Change {
	t.Helper()
	view, err := p.View(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	configured, err := p.Detections.Current(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	all, err := concealed.Changes(view.View, p.ID, configured)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(all, func(c *changes.Change) bool { return c.Withdrawn })
}

func only(t *testing.T, p *toolstest.Project) *changes.Change {
	t.Helper()
	all := current(t, p)
	if len(all) != 1 {
		t.Fatalf("got %d changes, want one: %s", len(all), asJSON(t, all))
	}
	return all[0]
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := wire.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func slowLookup(r *run) { r.lookup *= 10 }

func TestEachKindOfChangeIsFoundAtItsOnsetAndItsFigureCanBeQueried(t *testing.T) {
	for kind, spoil := range map[string]func(*run){
		shift.Tokens:         func(r *run) { r.tokens, r.cached = 3*r.tokens, 3*r.cached },
		shift.CachedShare:    func(r *run) { r.cached = 0 },
		shift.StepLatency:    slowLookup,
		shift.RetrievalScore: func(r *run) { r.documents = `{"hits":[{"text":"We use cookies.","score":0.2}]}` },
		shift.EmptyRetrieval: func(r *run) { r.documents = `{"hits":[]}` },
		shift.JSONOutput:     func(r *run) { r.answer = `{'open': True,}` },
		shift.MissingStep:    func(r *run) { r.skipsCheck = true },
	} {
		t.Run(kind, func(t *testing.T) {
			toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
				send(p, week(since(spoil)))
				c := only(t, p)
				if c.Signals[0].Kind != kind || !c.Since.Go().Equal(startOf(onset)) || c.Until != 0 || c.Segment != nil {
					t.Fatalf("got %s", asJSON(t, c))
				}
				shown := len(p.Found(toolstest.Args{"where": c.Signals[0].Shows, "limit": 100}))
				if want := runCount - onset; shown < want*9/10 || shown > want {
					t.Errorf("%v selects %d traces, want about %d", c.Signals[0].Shows, shown, want)
				}
			})
		})
	}
}

func TestAPauseIsNoMissingStepAndAnImprovementIsNoChange(t *testing.T) {
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		send(p, week(since(func(r *run) {
			r.lookup /= 10
			if r.n%2 == 0 {
				r.fail, r.skipsCheck = "GraphInterrupt: approve?", true
			}
		})))
		if all := current(t, p); len(all) > 0 {
			t.Errorf("got %s", asJSON(t, all))
		}
	})
}

func TestALiveWeekKeepsItsIDEndsAndEqualsTheImportedWeek(t *testing.T) {
	const recovery = 130
	toolstest.OnFakeClock(t, func(t *testing.T, live *toolstest.Project) {
		traces := week(since(func(r *run) {
			if r.n < recovery {
				slowLookup(r)
			}
		}))
		send(live, traces[:recovery-10])
		first := only(t, live)
		live.Send(traces[recovery-10:]...)
		live.Reopen()
		time.Sleep(2 * time.Second)
		got := only(t, live)
		if got.ID != first.ID || first.Until != 0 || !got.Until.Go().Equal(startOf(recovery)) {
			t.Errorf("%s became %s", asJSON(t, first), asJSON(t, got))
		}

		imported := live.Neighbour()
		rand.New(rand.NewPCG(3, 4)).Shuffle(len(traces), func(a, b int) { traces[a], traces[b] = traces[b], traces[a] })
		for piece := range slices.Chunk(traces, 60) {
			send(imported, piece)
		}
		want := only(t, imported)
		got.ID, want.ID = ident.ID{}, ident.ID{}
		if asJSON(t, got) != asJSON(t, want) {
			t.Errorf("live: %s\nimported: %s", asJSON(t, got), asJSON(t, want))
		}
	})
}

func TestAChangeThatOlderTracesDisproveIsWithdrawn(t *testing.T) {
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		send(p, week(since(slowLookup)))
		only(t, p)
		for range 3 { // The slow lookups turn out to have been the usual ones all along.
			send(p, week(func(r *run) {
				r.n %= onset
				slowLookup(r)
			}))
		}
		if all := current(t, p); len(all) > 0 {
			t.Errorf("got %s", asJSON(t, all))
		}
	})
}

func TestTracesInProgressDoNotCount(t *testing.T) {
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		traces := week(func(*run) {})
		for n, records := range traces {
			source := &trace.Source{Resource: trace.AttrsOf(toolstest.Args{"service.name": "desk"})}
			for at := range records {
				records[at].Source = source
			}
			if n >= onset {
				traces[n] = records[1:2]
			}
		}
		send(p, traces)
		if all := current(t, p); len(all) > 0 {
			t.Errorf("got %s", asJSON(t, all))
		}
		time.Sleep(2 * time.Minute)
		if len(current(t, p)) == 0 {
			t.Error("the steps that never came were not missed once the traces were final")
		}
	})
}

func TestAStoredChangeHoldsNoTraceTextAndGoesWithItsTraces(t *testing.T) {
	const workflow, tenant = "Help Mrs Okafor with her divorce papers today please", "okafor@example.com"
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		traces := week(func(r *run) {
			r.workflow = workflow
			if r.tenant == "south" {
				r.tenant = tenant
				since(slowLookup)(r)
			}
		})
		send(p, traces)
		if c := only(t, p); c.Workflow != workflow || len(c.Segment) != 1 || c.Segment[0].Value != tenant {
			t.Errorf("got %s", asJSON(t, c))
		}
		stored := func() (all []changes.Change) {
			err := p.Read(context.Background(), func(r persistence.Reader) (err error) {
				all, err = changes.All(r, p.ID)
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
			return all
		}
		if text := asJSON(t, stored()); strings.Contains(strings.ToLower(text), "okafor") {
			t.Errorf("stored %s", text)
		}
		p.Edit(func(record *directory.Project) { record.Retention = new(directory.Duration(time.Hour)) })
		time.Sleep(3 * time.Hour)
		if all := stored(); len(all) > 0 {
			t.Errorf("still stored: %s", asJSON(t, all))
		}
	})
}
