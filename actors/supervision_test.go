package actors_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// lines is a log, or any other list of strings that several goroutines add to.
type lines struct {
	mu  sync.Mutex
	all []string
}

func (l *lines) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, string(line))
	return len(line), nil
}

func (l *lines) containing(text string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.all), func(line string) bool { return !strings.Contains(line, text) })
}

// kindOf names a message and its receiver, such as "session touch".
func kindOf(receiver actor.Actor, message any) string {
	return strings.NewReplacer("*", "", "actors.", "", "actor.", "").Replace(fmt.Sprintf("%T %T", receiver, message))
}

func TestAToolsPanicFailsItsActorAndTheParentAnswers(t *testing.T) {
	for _, parent := range []string{"session", "project"} {
		var log, handled lines
		system := actors.NewInterceptedSystem(slog.New(slog.NewTextHandler(&log, nil)), func(receiver actor.Actor, message any, handle func()) {
			handle()
			_, _ = fmt.Fprint(&handled, kindOf(receiver, message))
		})
		simulate(t, actors.Config{System: system}, func(f *fixture) {
			who := f.newProject(f.newOrg())
			var session *actors.Session
			if parent == "session" {
				session = must(f.open(who))
			}
			f.want("the answer", f.call(who, session, panicked), error(actors.ErrFailed))
			f.pass(time.Second)
			f.want("runs that ended without a panic", len(handled.containing("call runCall")), 0)
			f.want("call actors started", len(handled.containing("call Started")), 1)
			f.want("call actors stopped", len(handled.containing("call Stopped")), 1)
			f.want("failures that the "+parent+" handled", len(handled.containing(parent+" callReturned")), 1)
			f.want("log lines with the stack", len(log.containing("fixture_test.go")), 1)
			f.want("calls in flight", f.status(who).CallsInFlight, 0)
			f.want("the next call", f.call(who, session, quick), nil)
		})
	}
}

func TestEveryKindOfCallRunsInAnActorThatIsGivenItsPrincipal(t *testing.T) {
	var actorsRun atomic.Int32
	system := actors.NewInterceptedSystem(slog.New(slog.DiscardHandler), func(receiver actor.Actor, message any, handle func()) {
		if kindOf(receiver, message) == "call runCall" {
			actorsRun.Add(1)
		}
		handle()
	})
	simulate(t, actors.Config{System: system}, func(f *fixture) {
		who := f.newProject(f.newOrg())
		for n, call := range []*actors.Call{
			{Principal: who, Limits: actors.Budgeted, Session: must(f.open(who))},
			{Principal: who, Limits: actors.Budgeted},
			{Principal: who, Limits: actors.ConcurrencyLimited},
			{Principal: tools.Principal{Project: who.Project}, Limits: actors.Unlimited},
		} {
			var got tools.Principal
			call.Tool = tool(func(_ context.Context, call tools.Call) error {
				got = call.Principal
				return nil
			})
			must(f.tree.Call(f.Context(), call))
			f.want("the principal", got, call.Principal)
			f.want("call actors", actorsRun.Load(), int32(n+1))
		}
		f.want("debits", f.status(who).Budget.Used, 2)
	})
}

func TestAWorkerThatPanicsIsResumedAfterABackoff(t *testing.T) {
	var steps atomic.Int32
	workers := func(*workspace.Workspace) []workspace.Worker {
		return []workspace.Worker{{Name: "job", Step: func(context.Context) (time.Time, error) {
			if steps.Add(1) <= 2 {
				panic("failed")
			}
			return time.Time{}, nil
		}}}
	}
	simulate(t, actors.Config{Workers: workers}, func(f *fixture) {
		must(f.open(f.newProject(f.newOrg())))
		for _, after := range []struct {
			wait  time.Duration
			steps int32
		}{{0, 1}, {time.Second, 2}, {2*time.Second - 1, 2}, {1, 3}, {time.Minute, 3}} {
			f.pass(after.wait)
			f.want("steps", steps.Load(), after.steps)
		}
	})
}

func TestSessionsStillEndWhenClosingTheirStreamsPanics(t *testing.T) {
	config := actors.Config{ProjectSessions: 2, CloseStream: func(actors.StreamID) { panic("broken") }}
	simulate(t, config, func(f *fixture) {
		who := f.newProject(f.newOrg())
		deleted, idle := must(f.open(who)), must(f.open(who))
		f.ok(errors.Join(f.tree.Listen(deleted, 1), f.tree.Listen(idle, 2)))
		_ = f.tree.Close(deleted) // The project and the supervisor both answer.
		f.pass(0)
		f.want("sessions", f.status(who).Sessions, 1)
		f.pass(actors.DefaultIdleTimeout)
		f.want("sessions", f.status(who).Sessions, 0)
		must(f.open(who))
		f.want("a deadline", f.call(who, must(f.open(who)), slow), context.DeadlineExceeded)
	})
}

func TestAMessageThatAlwaysPanicsIsRetriedLessAndLessOften(t *testing.T) {
	var attempts atomic.Int32
	system := actors.NewInterceptedSystem(slog.New(slog.DiscardHandler), func(receiver actor.Actor, message any, handle func()) {
		if kindOf(receiver, message) == "session touch" {
			attempts.Add(1)
			panic("always")
		}
		handle()
	})
	simulate(t, actors.Config{System: system}, func(f *fixture) {
		who := f.newProject(f.newOrg())
		session := must(f.open(who))
		f.tree.Touch(session)
		if f.pass(time.Minute); attempts.Load() < 2 || attempts.Load() > 30 {
			f.Errorf("%d attempts in a minute", attempts.Load())
		}
		f.want("a call", f.call(who, session, quick), nil)
	})
}

func TestAProjectThatIsStuckDelaysNoOther(t *testing.T) {
	var stuck atomic.Pointer[chan struct{}]
	system := actors.NewInterceptedSystem(slog.New(slog.DiscardHandler), func(receiver actor.Actor, message any, handle func()) {
		if kindOf(receiver, message) == "project admitCall" {
			if release := stuck.Swap(nil); release != nil {
				<-*release
			}
		}
		handle()
	})
	simulate(t, actors.Config{System: system}, func(f *fixture) {
		org, release := f.newOrg(), make(chan struct{})
		flooded, sibling := f.newProject(org), f.newProject(org)
		stuck.Store(&release)
		var flood sync.WaitGroup
		for range 500 {
			flood.Go(func() { _ = f.call(flooded, nil, quick) })
			flood.Go(func() { _, _ = f.open(flooded) })
		}
		f.pass(0)
		session := must(f.open(sibling))
		f.ok(errors.Join(f.call(sibling, session, quick), f.tree.Close(session)))
		close(release)
		flood.Wait()
	})
}
