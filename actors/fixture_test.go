package actors_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a tree on a store in memory, under a fake clock.
type fixture struct {
	*testing.T
	tree      *actors.Tree
	config    actors.Config
	directory *directory.Directory
	// closedStreams has each StreamID that the tree has closed.
	closedStreams sync.Map
}

// simulate runs a test, and fails it if a goroutine is left waiting.
func simulate(t *testing.T, config actors.Config, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		store := must(persistence.OpenInMemory())
		f := &fixture{T: t, config: config, directory: must(directory.OpenShards(store, []ident.Shard{0}))}
		f.config.Services = workspace.NewServices(workspace.Config{Store: store, Directory: f.directory})
		f.config.Catalog = must(tools.NewCatalog(nil, "default"))
		if config.CloseStream == nil {
			f.config.CloseStream = func(stream actors.StreamID) { f.closedStreams.Store(stream, true) }
		}
		f.tree = must(actors.New(f.config))
		defer func() { f.ok(errors.Join(f.tree.Stop(context.Background()), f.directory.Close(), store.Close())) }()
		test(f)
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) want(what string, got, want any) {
	f.Helper()
	if got != want {
		f.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// pass moves the clock, and waits until every actor has handled what is due.
func (f *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) restart() {
	f.tree.Drain(f.Context())
	f.ok(f.tree.Stop(f.Context()))
	f.tree = must(actors.New(f.config))
}

func (f *fixture) newOrg() ident.ID {
	return must(f.directory.CreateOrg(f.Context(), directory.Org{Name: ident.New(0).String()})).ID
}

// newProject makes a project, and returns the principal of a key.
func (f *fixture) newProject(org ident.ID) tools.Principal {
	return f.newKey(must(f.directory.CreateProject(f.Context(), directory.Project{Org: org, Name: ident.New(0).String()})))
}

func (f *fixture) newKey(project *directory.Project) tools.Principal {
	key, _, err := f.directory.CreateKey(f.Context(), directory.Credential{Project: project.ID})
	f.ok(err)
	return tools.Principal{Credential: key, Project: project}
}

func (f *fixture) open(who tools.Principal) (*actors.Session, error) {
	return f.tree.Open(who, actors.StreamableHTTP, mcp.Oldest, 0)
}

// status returns what the tree says of a principal's project.
func (f *fixture) status(who tools.Principal) (status actors.ProjectStatus) {
	for _, org := range f.tree.Status().Organizations {
		for _, project := range org.Projects {
			if project.ID == who.Project.ID {
				status = project
			}
		}
	}
	return status
}

// tool is a function as the tool of a call.
type tool func(context.Context, tools.Call) error

func (t tool) Run(ctx context.Context, call tools.Call, _ []byte) ([]byte, error) {
	return nil, t(ctx, call)
}

func (tool) String() string { return "tool" }

var (
	quick    tool = func(context.Context, tools.Call) error { return nil }
	panicked tool = func(context.Context, tools.Call) error { panic("private detail") }
	slow     tool = func(ctx context.Context, _ tools.Call) error {
		<-ctx.Done()
		return ctx.Err()
	}
)

func budgeted(who tools.Principal, session *actors.Session, run tool) *actors.Call {
	return &actors.Call{Tool: run, Principal: who, Session: session, Limits: actors.Budgeted, RequestID: "1"}
}

func (f *fixture) call(who tools.Principal, session *actors.Session, run tool) error {
	_, err := f.tree.Call(f.Context(), budgeted(who, session, run))
	return err
}
