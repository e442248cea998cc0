package dispatch_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/runtime/dispatch"
)

func TestASessionEndsAfterTenIdleMinutes(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		key := w.newClient()
		idle, busy := key.open(), key.open()
		stream, _ := idle.listen()
		w.pass(10*time.Minute - 1)
		w.want("sessions just before", w.Tree.Status().Sessions, 2)
		w.want("ping", busy.call("ping"), "ok")
		w.pass(1)
		w.want("the idle session", idle.call("ping"), "Session not found")
		w.want("its stream is closed", w.closed[stream], true)
		w.want("the busy session", busy.call("ping"), "ok")
	})
}

func TestARunningCallKeepsItsSessionAlive(t *testing.T) {
	withFixture(t, actors.Config{IdleTimeout: 4 * time.Second}, func(w *fixture) {
		w.want("the call", w.newClient().open().call("wait"), "timeout")
		w.pass(4*time.Second - 1)
		w.want("sessions", w.Tree.Status().Sessions, 1)
		w.pass(1)
		w.want("sessions", w.Tree.Status().Sessions, 0)
	})
}

func TestCapsAreExactUnderARace(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		org := w.newOrg()
		for _, want := range []int32{128, 128, 0} {
			key := w.newProject(org, directory.Limits{})
			var opened atomic.Int32
			var group sync.WaitGroup
			for range 500 {
				group.Go(func() {
					if _, err := key.tryOpen(); err == nil {
						opened.Add(1)
					}
				})
			}
			group.Wait()
			w.want("opened", opened.Load(), want)
		}
	})
}

func TestASessionBelongsToItsCredential(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		session := w.newClient().open()
		for _, other := range []client{session.newKey(), session.newAccount(directory.AllScopes), w.newClient()} {
			other.session = session.session
			w.want("a call", other.call("ping"), "Session belongs to a different project")
		}
		account := session.newAccount(directory.AllScopes)
		for header, want := range map[string]string{
			"": "x-project-id header required", "junk": "Project not allowed", w.newClient().project.String(): "Project not allowed",
		} {
			account.caller.Project = header
			w.want(header, resultOf(account.post(initialize)), want)
		}
	})
}

func TestDeletionsEndSessionsAndCalls(t *testing.T) {
	for name, remove := range map[string]func(*fixture, client) error{
		"key":          func(w *fixture, c client) error { return w.directory.DeleteCredential(w.Context(), c.credential) },
		"project":      func(w *fixture, c client) error { return w.directory.DeleteProject(w.Context(), c.project) },
		"organization": func(w *fixture, c client) error { return w.directory.DeleteOrg(w.Context(), c.org) },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, actors.Config{}, func(w *fixture) {
				session, bystander := w.newClient().open(), w.newClient().open()
				stream, _ := session.listen()
				result := session.start("wait")
				w.ok(remove(w, session))
				w.want("the stream is closed", w.closed[stream], true)
				w.want("the call", <-result, "-32800")
				w.want("the next", session.call("ping"), "Invalid API key")
				w.want("a bystander", bystander.call("ping"), "ok")
			})
		})
	}
}

func TestSessionsAndTheBudgetSurviveARestart(t *testing.T) {
	withFixture(t, actors.Config{ProjectSessions: 2, CallsPerMinute: 1}, func(w *fixture) {
		key := w.newClient()
		old, ended := key.open(), key.open()
		w.pass(9*time.Minute + 45*time.Second)
		w.ok(w.Delete(ended.caller, ended.session))
		recent := key.open()
		w.want("a call", recent.call("whoami"), "ok")
		w.restart()
		w.want("a deleted session", ended.call("ping"), "Session not found")
		w.want("a newcomer", resultOf(key.post(initialize)), "Too many sessions")
		w.pass(15 * time.Second)
		w.want("the old session", old.call("ping"), "Session not found")
		w.want("the budget", recent.call("whoami"), "Too many requests")
		w.pass(45 * time.Second)
		w.want("a minute on", recent.call("whoami"), "ok")
	})
}

func TestACrashKeepsWhatIsTwoSecondsOld(t *testing.T) {
	withFixture(t, actors.Config{CallsPerMinute: 1}, func(w *fixture) {
		session := w.newClient().open()
		w.want("a call", session.call("whoami"), "ok")
		w.pass(2 * time.Second)
		crashed := w.Dispatcher
		w.Dispatcher = must(dispatch.New(w.config))
		w.want("the budget", session.call("whoami"), "Too many requests")
		w.ok(crashed.Tree.Stop(w.Context()))
	})
}

func TestASessionKeepsItsListingButNotALostScope(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		session := w.newClient().newAccount(directory.ReadTraces).open()
		must(w.directory.UpdateCredential(w.Context(), session.credential, func(c *directory.Credential) error {
			c.Scopes = directory.ReadAnalytics
			return nil
		}))
		w.restart()
		w.want("the old session", session.call("wait"), "permission_denied")
		w.want("a new one", session.open().call("wait"), "-32602")
	})
}
