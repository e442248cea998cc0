package actors_test

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

const projectCap, orgCap, callsPerMinute = 3, 5, 20

// injector makes an actor panic at one message, and counts the messages of each kind.
type injector struct {
	mu   sync.Mutex
	seen map[string]int
	// The panic comes at that occurrence of the kind, before it is handled or after.
	kind       string
	occurrence int
	after      bool
}

func (i *injector) intercept(receiver actor.Actor, message any, handle func()) {
	kind := kindOf(receiver, message)
	i.mu.Lock()
	i.seen[kind]++
	strikes, after := kind == i.kind && i.seen[kind] == i.occurrence, i.after
	i.mu.Unlock()
	if !strikes || after {
		handle()
	}
	if strikes {
		panic("injected")
	}
}

// model is what a naive observer expects of the caps and the budget. A request that
// failed with ErrFailed is made again, except for a call, which may or may not count.
type model struct {
	*fixture
	sessions map[*actors.Session]tools.Principal
	// The calls of the last minute that were certainly debited, and those in doubt.
	debited, doubtful int
}

func insist(attempt func() error) error {
	if err := attempt(); !errors.Is(err, actors.ErrFailed) {
		return err
	}
	return attempt()
}

func (m *model) open(who tools.Principal) (session *actors.Session, err error) {
	err = insist(func() error {
		session, err = m.fixture.open(who)
		return err
	})
	if m.pass(0); err == nil {
		m.sessions[session] = who
	}
	return session, err
}

func (m *model) close(session *actors.Session) {
	if err := insist(func() error { return m.tree.Close(session) }); !errors.Is(err, actors.ErrNoSession) {
		m.ok(err)
	}
	delete(m.sessions, session)
	m.pass(0)
}

// count takes the answer to a call, which is the one expected or else ErrFailed.
func (m *model) count(err, expected error) {
	m.Helper()
	if errors.Is(err, actors.ErrFailed) {
		m.doubtful++
		return
	}
	m.want("a call", err, expected)
	m.debited++
}

func (m *model) startSlowCall(who tools.Principal, session *actors.Session) *actors.Call {
	call := budgeted(who, session, slow)
	must(m.tree.Start(call))
	return call
}

func (m *model) await(call *actors.Call, expected error) {
	m.Helper()
	_, err := call.Wait()
	m.count(err, expected)
}

func (m *model) checkSessions(projects ...tools.Principal) {
	m.Helper()
	m.pass(0)
	for _, who := range projects {
		open := 0
		for _, owner := range m.sessions {
			if owner.Project == who.Project {
				open++
			}
		}
		m.want("sessions", m.status(who).Sessions, open)
	}
}

// checkDebits compares the calls that a project has been debited with the model.
func (m *model) checkDebits(who tools.Principal) {
	m.Helper()
	if used := m.status(who).Budget.Used; used < m.debited || used > m.debited+m.doubtful {
		m.Fatalf("%d calls are debited, want %d and up to %d more", used, m.debited, m.doubtful)
	}
}

// checkLimits fills both caps and the budget, to see that each has exactly the room that
// the model expects.
func (m *model) checkLimits(first, second tools.Principal) {
	m.Helper()
	m.checkSessions(first, second)
	var added []*actors.Session
	for _, fill := range []struct {
		who     tools.Principal
		refusal error
	}{{first, actors.ErrProjectFull}, {second, actors.ErrOrgFull}} {
		session, err := m.open(fill.who)
		for ; err == nil && len(m.sessions) <= orgCap; session, err = m.open(fill.who) {
			added = append(added, session)
		}
		m.want("the refusal", err, fill.refusal)
	}
	m.want("sessions at the project's cap", m.status(first).Sessions, projectCap)
	m.want("sessions at the organization's cap", len(m.sessions), orgCap)
	for _, session := range added {
		m.close(session)
	}

	m.want("calls in flight", m.status(first).CallsInFlight, 0)
	m.checkDebits(first)
	for tries := 0; tries <= callsPerMinute+1; tries++ {
		if err := m.call(first, nil, quick); !errors.Is(err, actors.ErrBudgetSpent) {
			m.count(err, nil)
		}
	}
	m.want("debits once the budget is spent", m.status(first).Budget.Used, callsPerMinute)
	if m.debited > callsPerMinute || m.debited+m.doubtful < callsPerMinute {
		m.Fatalf("%d calls were admitted, and %d may have been", m.debited, m.doubtful)
	}
}

// exercise sends every kind of message, and compares the tree with the model on the way.
func exercise(f *fixture) {
	m, org := &model{fixture: f, sessions: map[*actors.Session]tools.Principal{}}, f.newOrg()
	first, second := f.newProject(org), f.newProject(org)

	// Calls end in every way.
	session := must(m.open(first))
	m.count(f.call(first, session, quick), nil)
	m.count(f.call(first, nil, quick), nil)
	m.count(f.call(first, session, slow), context.DeadlineExceeded)
	m.count(f.call(first, nil, slow), context.DeadlineExceeded)
	cancelled := m.startSlowCall(first, session)
	f.tree.Cancel(session, cancelled.RequestID)
	m.await(cancelled, actors.ErrCancelled)
	leaving, leave := context.WithTimeout(f.Context(), time.Second)
	defer leave()
	_, err := f.tree.Call(leaving, budgeted(first, nil, slow))
	m.count(err, actors.ErrCancelled)
	f.tree.Touch(session)
	f.ok(insist(func() error {
		_, err := f.tree.Negotiate(session, mcp.Oldest)
		return err
	}))

	// One abandoned session comes back, and another yields to a newcomer.
	abandoned := must(m.open(first))
	for stream, s := range []*actors.Session{session, abandoned} {
		f.ok(insist(func() error { return f.tree.Listen(s, actors.StreamID(stream+1)) }))
		f.tree.HangUp(s, actors.StreamID(stream+1))
	}
	f.tree.Touch(session)
	deleted := must(m.open(first))
	f.pass(2 * time.Second)
	revoked := f.newKey(first.Project)
	doomed := must(m.open(revoked))
	delete(m.sessions, abandoned)
	m.checkSessions(first)

	// Sessions end with a DELETE and with their key.
	m.close(deleted)
	interrupted := m.startSlowCall(revoked, doomed)
	f.ok(f.directory.DeleteCredential(f.Context(), revoked.Credential.ID))
	f.want("a revoked session", f.tree.Session(doomed.ID), (*actors.Session)(nil))
	delete(m.sessions, doomed)
	m.await(interrupted, actors.ErrInterrupted)
	f.pass(actors.DefaultCallTimeout) // A call that failed may still be running.
	m.checkLimits(first, second)

	// What was stored agrees too.
	f.restart()
	m.checkSessions(first, second)
	f.want("debits after a restart", f.status(first).Budget.Used, callsPerMinute)

	// Sessions expire, and unused actors stop.
	f.pass(time.Hour)
	clear(m.sessions)
	f.want("running when unused", f.status(first).Running, false)
	m.debited, m.doubtful = 0, 0
	m.checkLimits(first, second)
	f.ok(f.directory.DeleteProject(f.Context(), second.Project.ID))

	// A busy project with a large budget reserves calls ahead, and a handover returns the rest.
	limits := directory.Limits{CallsPerMinute: new(1000)}
	busy := f.newKey(must(f.directory.CreateProject(f.Context(), directory.Project{Org: org, Name: "busy", Limits: limits})))
	m.debited, m.doubtful = 0, 0
	for range 5 {
		m.count(f.call(busy, nil, quick), nil)
		f.pass(100 * time.Millisecond)
	}
	f.pass(actors.DefaultCallTimeout)
	f.restart()
	m.checkDebits(busy)
}

func TestAPanicAtAnyMessageOfAnyActorLeavesTheLimitsExact(t *testing.T) {
	inject := &injector{}
	config := actors.Config{
		ProjectSessions: projectCap, OrgSessions: orgCap, CallsPerMinute: callsPerMinute,
		Part:   []ident.Shard{0}, // It starts sooner, and stores more of each session.
		System: actors.NewInterceptedSystem(slog.New(slog.DiscardHandler), inject.intercept),
		Workers: func(w *workspace.Workspace) []workspace.Worker {
			steps := 0
			return []workspace.Worker{{Name: "job", Step: func(context.Context) (time.Time, error) {
				if steps++; steps == 1 {
					panic("the first step fails")
				}
				return time.Now().Add(30 * time.Minute), nil
			}}}
		},
	}
	run := func(t *testing.T, kind string, occurrence int, after bool) map[string]int {
		inject.mu.Lock()
		inject.seen, inject.kind, inject.occurrence, inject.after = map[string]int{}, kind, occurrence, after
		inject.mu.Unlock()
		simulate(t, config, exercise)
		inject.mu.Lock()
		defer inject.mu.Unlock()
		return maps.Clone(inject.seen)
	}

	seen := run(t, "", 0, false)
	for _, kind := range handledMessages(t) {
		// These two are only sent after another panic.
		if seen[kind] == 0 && kind != "session callNotStarted" && kind != "journal returnChanges" {
			t.Errorf("the test never sends %s", kind)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(seen)) {
		if strings.HasSuffix(kind, "Stopping") || strings.HasSuffix(kind, "Stopped") {
			continue // protoactor cannot supervise an actor that is stopping, so these do no work.
		}
		for _, occurrence := range slices.Compact([]int{1, (seen[kind] + 1) / 2}) {
			for _, after := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s %d after=%t", kind, occurrence, after), func(t *testing.T) { run(t, kind, occurrence, after) })
			}
		}
	}
}

// handledMessages reads the package's source for the cases of each Receive method, so
// that a new message cannot be left out of the test.
func handledMessages(t *testing.T) (kinds []string) {
	name := func(node ast.Node) (last string) {
		for part := range ast.Preorder(node) {
			if identifier, ok := part.(*ast.Ident); ok {
				last = identifier.Name
			}
		}
		return last
	}
	for _, path := range must(filepath.Glob("*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			method, ok := declaration.(*ast.FuncDecl)
			if !ok || method.Name.Name != "Receive" {
				continue
			}
			for node := range ast.Preorder(method.Body) {
				if clause, ok := node.(*ast.CaseClause); ok {
					kinds = append(kinds, name(method.Recv.List[0].Type)+" "+name(clause.List[0]))
				}
			}
		}
	}
	if len(kinds) == 0 {
		t.Fatal("no Receive method was found")
	}
	return kinds
}
