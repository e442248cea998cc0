package judge_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/llm/openai"
	"github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

type (
	args = toolstest.Args
	span = toolstest.Span
)

// behaviour gives a model's answer to a prompt, or as an int the status that it fails
// with, or as args its whole reply.
type behaviour func(ctx context.Context, prompt string) any

func always(reply any) behaviour { return func(context.Context, string) any { return reply } }

// ofTranscripts answers anything else properly.
func ofTranscripts(reply any) behaviour {
	return func(_ context.Context, prompt string) any {
		if strings.Contains(prompt, "<transcript>") {
			return reply
		}
		return "No."
	}
}

// fixture is a project with a mock model.
type fixture struct {
	*toolstest.Project
	t    *testing.T
	chat *openai.Chat

	mu      sync.Mutex
	behave  behaviour
	prompts []string
}

func newFixture(t *testing.T, behave behaviour) *fixture {
	b := &fixture{behave: behave}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	var err error
	if b.chat, err = openai.NewChat(server.URL, "mock", ""); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *fixture) open(t *testing.T) *fixture {
	b.t, b.Project = t, toolstest.New(t, func(c *workspace.Config) { c.Model = b.chat })
	return b
}

// onFakeClock keeps the mock outside the bubble, whose clock moves only between requests.
func onFakeClock(t *testing.T, behave behaviour, test func(*testing.T, *fixture)) {
	b := newFixture(t, behave)
	toolstest.OnFakeClock(t, func(t *testing.T, p *toolstest.Project) {
		synctest.Wait()
		b.t, b.Project = t, p
		p.Model, p.Config.Model = b.chat, b.chat // The Config's outlasts a Reopen.
		test(t, b)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (b *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	prompt := gjson.GetBytes(body, "messages.1.content").Str
	b.mu.Lock()
	behave := b.behave
	b.prompts = append(b.prompts, prompt)
	b.mu.Unlock()
	w.Header().Set("Connection", "close") // An idle connection would stop the fake clock.
	reply := behave(r.Context(), prompt)
	if status, failed := reply.(int); failed {
		w.WriteHeader(status)
		return
	}
	if _, whole := reply.(args); !whole {
		reply = args{"choices": []args{{"message": args{"content": reply}}}}
	}
	encoded, _ := wire.Marshal(reply)
	_, _ = w.Write(encoded)
}

func (b *fixture) setBehaviour(behave behaviour) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.behave = behave
}

func (b *fixture) asked() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.prompts)
}

// ask creates a detection named as its question, and returns its id.
func (b *fixture) ask(question string, runOn args) string {
	group := b.Call("list_detection_groups", nil).Get("groups.0.id").Str
	return b.Call("create_detection", args{"display_name": question, "group_id": group, "type": "classifier", "config": args{"question": question}, "run_on": runOn}).Get("id").Str
}

func (b *fixture) send(output string) string {
	records := toolstest.Trace(span{Name: "chat", Output: output})
	b.Send(records)
	return toolstest.ID(records)
}

func (b *fixture) evaluation(id string) gjson.Result {
	return b.Call("get_trace_evaluations", args{"trace_id": id}).Get("evaluations.0")
}

func (b *fixture) hasRuns(id string, want ...string) {
	b.t.Helper()
	if got := toolstest.Strings(b.evaluation(id).Get("runs.#.status")); !slices.Equal(got, want) {
		b.t.Errorf("the runs are %v, want %v", got, want)
	}
}

func (b *fixture) hasFlagged(question string, want int) {
	b.t.Helper()
	toolstest.Has(b.t, b.Call("search_traces", args{"detection_name": question}), args{"total": want})
}

func (b *fixture) hasNoTasks() {
	b.t.Helper()
	err := b.Read(b.t.Context(), func(r persistence.Reader) error {
		return judgments.ScanTasks(r, b.ID, judgments.Task{}, func(task judgments.Task) error {
			return fmt.Errorf("the task %v is still queued", task)
		})
	})
	if err != nil {
		b.t.Error(err)
	}
}
