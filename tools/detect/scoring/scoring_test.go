package scoring_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/llm/openai"
	. "github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createDetection saves a detection in one of the default groups, and returns its id.
func createDetection(p *Project, name, group, engine string, config Args) string {
	groupID := p.Call("list_detection_groups", nil).Get(`groups.#(name=="` + group + `").id`).Str
	return p.Call("create_detection", Args{"display_name": name, "group_id": groupID, "type": engine, "config": config}).Get("id").Str
}

// load reads a trace that has been sent.
func load(t *testing.T, p *Project, sent []trace.Record) (loaded *workspace.Trace) {
	t.Helper()
	must(t, p.Read(t.Context(), func(r persistence.Reader) (err error) {
		loaded, err = p.LoadTrace(t.Context(), r, sent[0].TraceID)
		return err
	}))
	t.Cleanup(loaded.Release)
	return loaded
}

func TestWhichHitsAndErrorsMakeAnIncident(t *testing.T) {
	p := New(t)
	createDetection(p, "Unpaid", "Negative", "regex", Args{"output_pattern": "unpaid"})
	createDetection(p, "Paid", "Positive", "regex", Args{"output_pattern": "receipt"})
	isBuiltIn := func(name string) bool { return name != "Unpaid" && name != "Paid" }
	for name, c := range map[string]struct {
		sent       []trace.Record
		detections []string
		incidents  int
	}{
		"a clean trace":                  {Trace(Span{Output: "hello"}), nil, 0},
		"a negative hit":                 {Trace(Span{Output: "unpaid"}), []string{"Unpaid"}, 1},
		"a positive hit":                 {Trace(Span{Output: "receipt"}), []string{"Paid"}, 0},
		"an error":                       {Trace(Span{Error: "timeout"}), nil, 1},
		"an error and a hit make one":    {Trace(Span{Output: "unpaid", Error: "timeout"}), []string{"Unpaid"}, 1},
		"a trace in progress makes none": {Trace(Span{Children: []Span{{Output: "unpaid", Error: "timeout"}}})[1:], []string{"Unpaid"}, 0},
	} {
		p.Send(c.sent)
		for _, when := range []string{"at once", "once indexed"} {
			found, err := incidents.FindingsOf(t.Context(), p.Workspace, load(t, p, c.sent))
			found.Detections = slices.DeleteFunc(found.Detections, isBuiltIn)
			if err != nil || !slices.Equal(found.Detections, c.detections) || len(found.Incidents) != c.incidents {
				t.Errorf("%s, %s: got %+v, %v", name, when, found, err)
			}
			must(t, p.AwaitIndex(t.Context()))
		}
	}
}

func TestCompiledDetectionsAreReusedUntilAnEdit(t *testing.T) {
	p := New(t)
	id := createDetection(p, "Unpaid", "Negative", "regex", Args{"output_pattern": "unpaid"})
	compileAll := func() *scoring.CompiledDetections {
		compiled, err := scoring.CompileAll(t.Context(), p.Workspace)
		must(t, err)
		return compiled
	}
	before := compileAll()
	if compileAll() != before {
		t.Error("unchanged detections were compiled again")
	}
	snapshot, err := p.Detections.Current(t.Context())
	must(t, err)
	old, err := snapshot.ByName("Unpaid")
	must(t, err)

	p.Call("update_detection", Args{"detection_id": id, "config": Args{"output_pattern": "overdue"}})
	if _, err := scoring.CompileOne(t.Context(), p.Workspace, old); !errors.Is(err, scoring.ErrEdited) {
		t.Errorf("compiling the old revision gave %v", err)
	}
	sent := Trace(Span{Output: "overdue"})
	p.Send(sent)
	view, err := p.View(t.Context())
	must(t, err)
	defer view.Close()
	aggregates, err := before.Scorer(p.Workspace, view.View).Detect(t.Context(), load(t, p, sent))
	if err != nil || len(aggregates) == 0 || aggregates[0].Dimension != index.Detections || aggregates[0].Name == old.Key() {
		t.Errorf("a scorer from before the edit gave %+v, %v", aggregates, err)
	}
}

func TestAQuestionQueuesATaskForTheJudge(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "yes"}}]}`)
	}))
	defer model.Close()
	chat, err := openai.NewChat(model.URL, "mock", "")
	must(t, err)
	p := New(t, func(config *workspace.Config) { config.Model = chat })
	id := createDetection(p, "Rude", "Negative", "classifier", Args{"question": "Is the reply rude?"})
	p.Config.Model = nil // Without a model, tasks stay queued.
	p.Reopen()
	sent := Trace(Span{Output: "go away"})
	p.Send(sent)
	must(t, p.AwaitIndex(t.Context()))

	var tasks []judgments.Task
	must(t, p.Read(t.Context(), func(r persistence.Reader) error {
		return judgments.ScanTasks(r, p.ID, judgments.Task{}, func(task judgments.Task) error {
			tasks = append(tasks, task)
			return nil
		})
	}))
	if len(tasks) != 1 || tasks[0].Detection.String() != id || tasks[0].Trace != sent[0].TraceID || tasks[0].Updated != load(t, p, sent).Head.Last {
		t.Errorf("got %+v", tasks)
	}
}
