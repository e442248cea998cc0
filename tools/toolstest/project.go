// Package toolstest runs tools and workers on an in-memory store, without a server, for
// tests. It imports tools, persistence and protocol.
package toolstest

import (
	"context"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
	"github.com/callboard/callboard/tools/workspace"
)

// T is what *testing.T and *rapid.T have in common.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Args are a tool's arguments, or a span's attributes.
type Args = map[string]any

// Project is a project whose workers are running.
type Project struct {
	*workspace.Workspace
	// Services let a test reach the whole store, which a tool cannot.
	*workspace.Services
	t    T
	stop func()
}

// New makes a project in a store of its own. Options may set more of the
// configuration. Everything is closed when the test ends.
func New(t T, options ...func(*workspace.Config)) *Project {
	store, err := persistence.OpenInMemory()
	must(t, err)
	return newStore(t, store, options)
}

// NewIn makes a project as New does, with the store on disk in dir.
func NewIn(t T, dir string, options ...func(*workspace.Config)) *Project {
	store, err := persistence.Open(dir, persistence.Options{})
	must(t, err)
	return newStore(t, store, options)
}

func newStore(t T, store *persistence.Store, options []func(*workspace.Config)) *Project {
	t.Cleanup(func() { must(t, store.Close()) })
	tenants, err := directory.Open(store)
	must(t, err)
	t.Cleanup(func() { must(t, tenants.Close()) })
	config := workspace.Config{Store: store, Directory: tenants}
	for _, option := range options {
		option(&config)
	}
	must(t, tenants.SetDefaultRetention(context.Background(), config.Retention))
	return newProject(t, workspace.NewServices(config))
}

// Neighbour makes a project of another organization in the same store.
func (p *Project) Neighbour() *Project { return newProject(p.t, p.Services) }

func newProject(t T, services *workspace.Services) *Project {
	org, err := services.Directory.CreateOrg(context.Background(), directory.Org{Name: trace.NewID().String()})
	must(t, err)
	record, err := services.Directory.CreateProject(context.Background(), directory.Project{Org: org.ID, Name: "test"})
	must(t, err)
	p := &Project{t: t, Services: services, Workspace: &workspace.Workspace{ID: record.ID}, stop: func() {}}
	p.Reopen()
	t.Cleanup(func() { p.stop() })
	return p
}

// Reopen stops the workers wherever they are and forgets all that is in memory,
// as a restart does. The functions given run while no worker does.
func (p *Project) Reopen(whileStopped ...func()) {
	p.stop()
	for _, do := range whileStopped {
		do()
	}
	wakes := map[string]chan struct{}{}
	p.Workspace = p.Open(p.ID, func(name string) {
		select {
		case wakes[name] <- struct{}{}:
		default:
		}
	})
	workers := catalog.Workers(p.Workspace)
	for _, worker := range workers {
		wakes[worker.Name] = make(chan struct{}, 1)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, worker := range workers {
		running.Go(func() { p.runWorker(ctx, worker, wakes[worker.Name]) })
	}
	p.stop = func() {
		cancel()
		running.Wait()
	}
}

// runWorker calls a worker's Step whenever it is due or woken, until ctx ends.
func (p *Project) runWorker(ctx context.Context, worker workspace.Worker, wake chan struct{}) {
	for ctx.Err() == nil {
		next, err := worker.Step(ctx)
		if err != nil && ctx.Err() == nil {
			p.t.Errorf("%s: %v", worker.Name, err)
			return
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-due:
		case <-wake:
		case <-ctx.Done():
		}
	}
}

// Record returns the project as the directory has it now.
func (p *Project) Record() *directory.Project {
	record, _ := p.Directory.Project(p.ID)
	return record
}

// Edit changes the project's settings.
func (p *Project) Edit(change func(*directory.Project)) {
	_, err := p.Directory.UpdateProject(context.Background(), p.ID, func(record *directory.Project) error {
		change(record)
		return nil
	})
	must(p.t, err)
}

// Send ingests spans as one request.
func (p *Project) Send(batches ...[]trace.Record) workspace.IngestResult {
	p.t.Helper()
	var records []trace.Record
	for _, batch := range batches {
		records = append(records, batch...)
	}
	receipt, err := p.Ingest(context.Background(), otlp.Pack(records))
	must(p.t, err)
	return receipt
}

// Try calls any tool of the catalog, and returns its result or error.
func (p *Project) Try(name string, arguments Args) (gjson.Result, error) {
	encoded, err := wire.Marshal(arguments)
	must(p.t, err)
	for _, tool := range catalog.All() {
		if tool.Name == name {
			text, err := tool.Run(context.Background(), tools.Call{Workspace: p.Workspace, Principal: tools.Principal{Project: p.Record()}}, encoded)
			return gjson.ParseBytes(text), err
		}
	}
	p.t.Fatalf("no tool is named %s", name)
	return gjson.Result{}, nil
}

// Call calls a tool that must succeed.
func (p *Project) Call(name string, arguments Args) gjson.Result {
	p.t.Helper()
	result, err := p.Try(name, arguments)
	if err != nil {
		p.t.Fatalf("%s %.300v: %v", name, arguments, err)
	}
	return result
}

// Fails calls a tool that must fail with the code, and returns the message.
func (p *Project) Fails(code fault.Code, name string, arguments Args) string {
	p.t.Helper()
	result, err := p.Try(name, arguments)
	if err == nil || fault.Public(err).Code != code {
		p.t.Fatalf("%s %.300v: got %.300s, %v; want %s", name, arguments, result.Raw, err, code)
	}
	return err.Error()
}

// Found searches, and returns the trace ids.
func (p *Project) Found(arguments Args) []string {
	p.t.Helper()
	return Strings(p.Call("search_traces", arguments).Get("results.#.trace_id"))
}

// Strings returns the items of a JSON list as text.
func Strings(list gjson.Result) (items []string) {
	for _, item := range list.Array() {
		items = append(items, item.String())
	}
	return items
}

// Has checks values in a result. Keys are gjson paths, and values compare as JSON.
func Has(t T, result gjson.Result, want Args) {
	t.Helper()
	for path, value := range want {
		encoded, err := wire.Marshal(value)
		must(t, err)
		if got := result.Get(path).Raw; got != string(encoded) {
			t.Errorf("%s is %.300s, want %.300s", path, got, encoded)
		}
	}
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
