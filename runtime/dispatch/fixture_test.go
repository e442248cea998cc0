package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/handlers/connection"
	"github.com/callboard/callboard/tools/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`
	listTools  = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	cancel     = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"wait"}}`
)

// callOf uses the tool's name as the request's id.
func callOf(tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%[1]q,"arguments":{}}}`, tool)
}

// fixture is a dispatcher and its tree on a store in memory, with tools that misbehave.
// It is also their StreamSender.
type fixture struct {
	testing.TB
	*dispatch.Dispatcher
	config    dispatch.Config
	directory *directory.Directory

	panics, cancellations atomic.Int32
	unstick               chan struct{}

	mu      sync.Mutex
	streams actors.StreamID
	sent    map[actors.StreamID][]string
	closed  map[actors.StreamID]bool
}

// withFixture runs a test under a fake clock, which also fails it if a goroutine is left.
func withFixture(t *testing.T, config actors.Config, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, config)) })
}

func newFixture(t testing.TB, config actors.Config) *fixture {
	w := &fixture{TB: t, unstick: make(chan struct{}), sent: map[actors.StreamID][]string{}, closed: map[actors.StreamID]bool{}}
	store := must(persistence.OpenInMemory())
	w.directory = must(directory.Open(store))
	config.Services = workspace.NewServices(workspace.Config{Store: store, Directory: w.directory})
	config.Catalog = must(tools.NewCatalog(append(w.tools(), connection.Tools...), "default"))
	w.config = dispatch.Config{Actors: config, Streams: w}
	w.Dispatcher = must(dispatch.New(w.config))
	t.Cleanup(func() { w.ok(errors.Join(w.Tree.Stop(context.Background()), w.directory.Close(), store.Close())) })
	return w
}

func (w *fixture) tools() []*tools.Tool {
	define := func(name string, run func(context.Context) error) *tools.Tool {
		return tools.Define(tools.Tool{Name: name, Scopes: directory.ReadTraces},
			func(ctx context.Context, _ tools.Call, _ struct{}) (struct{}, error) { return struct{}{}, run(ctx) })
	}
	return []*tools.Tool{
		define("wait", func(ctx context.Context) error {
			<-ctx.Done()
			w.cancellations.Add(1)
			return ctx.Err()
		}),
		define("stuck", func(context.Context) error {
			<-w.unstick
			return nil
		}),
		define("panic", func(context.Context) error {
			w.panics.Add(1)
			panic("private detail")
		}),
	}
}

func (w *fixture) Send(stream actors.StreamID, message []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed[stream] {
		w.sent[stream] = append(w.sent[stream], string(message))
	}
}

func (w *fixture) Close(stream actors.StreamID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed[stream] = true
}

func (w *fixture) newStream() actors.StreamID {
	w.streams++
	return w.streams
}

func (w *fixture) restart() {
	w.Drain(w.Context())
	w.ok(w.Tree.Stop(w.Context()))
	w.Dispatcher = must(dispatch.New(w.config))
}

func (w *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *fixture) ok(err error) {
	if err != nil {
		w.Helper()
		w.Fatal(err)
	}
}

func (w *fixture) want(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// client is a credential, and perhaps a session.
type client struct {
	w                        *fixture
	caller                   auth.Caller
	org, project, credential ident.ID
	session                  string
}

func (w *fixture) newOrg() ident.ID {
	return must(w.directory.CreateOrg(w.Context(), directory.Org{Name: ident.New(0).String()})).ID
}

func (w *fixture) newProject(org ident.ID, limits directory.Limits) client {
	project := must(w.directory.CreateProject(w.Context(), directory.Project{Org: org, Name: ident.New(0).String(), Limits: limits}))
	return client{w: w, org: org, project: project.ID}.newKey()
}

func (w *fixture) newClient() client { return w.newProject(w.newOrg(), directory.Limits{}) }

func (c client) newKey() client {
	return c.as(c.w.directory.CreateKey(c.w.Context(), directory.Credential{Project: c.project}))
}

func (c client) newAccount(scopes directory.Scopes) client {
	c.caller.Project = c.project.String()
	return c.as(c.w.directory.CreateAccount(c.w.Context(), directory.Credential{Org: c.org, Name: "robot", Scopes: scopes}))
}

func (c client) as(credential *directory.Credential, secret string, err error) client {
	c.w.ok(err)
	c.caller.Digest, _ = directory.DigestOf([]byte(secret))
	c.credential = credential.ID
	return c
}

func (c client) request(body string) *dispatch.Request {
	return &dispatch.Request{Caller: c.caller, Session: c.session, Body: []byte(body)}
}

func (c client) post(body string) (dispatch.Response, error) {
	return c.w.Post(c.w.Context(), c.request(body), nil)
}

func (c client) tryOpen() (client, error) {
	response, err := c.post(initialize)
	c.session = response.Session.String()
	return c, err
}

func (c client) open() client { return must(c.tryOpen()) }

func (c client) listen() (stream actors.StreamID, hangUp func()) {
	stream = c.w.newStream()
	id := must(c.w.Listen(c.caller, c.session, stream))
	return stream, func() { c.w.Hangup(id, stream) }
}

func (c client) call(tool string) string { return resultOf(c.post(callOf(tool))) }

// start returns once the call is running, and gives its result later.
func (c client) start(tool string) <-chan string {
	result := make(chan string, 1)
	go func() { result <- c.call(tool) }()
	synctest.Wait()
	return result
}

// resultOf is "ok", a refusal's message, a JSON-RPC error's code, or a tool's errorCode.
func resultOf(response dispatch.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	return verdictOf(gjson.ParseBytes(response.Body))
}

func verdictOf(reply gjson.Result) string {
	switch {
	case reply.Get("error").Exists():
		return reply.Get("error.code").String()
	case reply.Get("result.isError").Bool():
		return gjson.Get(reply.Get("result.content.0.text").Str, "errorCode").Str
	}
	return "ok"
}
