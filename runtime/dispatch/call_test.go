package dispatch_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/runtime/httperror"
)

func TestACallTimesOutAtFifteenSeconds(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		session := w.newClient().open()
		for _, tool := range []string{"wait", "stuck"} {
			began := time.Now()
			w.want(tool, session.call(tool), "timeout")
			w.want("time taken", time.Since(began), 15*time.Second)
		}
		w.want("the next call", session.call("whoami"), "ok")
		w.pass(0)
		w.want("tools that saw a cancellation", w.cancellations.Load(), int32(1))
		w.want("calls in flight", w.Tree.Status().CallsInFlight, 1)
		close(w.unstick)
		w.pass(0)
		w.want("calls in flight", w.Tree.Status().CallsInFlight, 0)
	})
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		session := w.newClient().open()
		sibling := session.start("stuck")
		response, err := session.post(callOf("panic"))
		w.want("the call", resultOf(response, err), "internal")
		w.want("the reply has the cause", strings.Contains(string(response.Body), "private"), false)
		close(w.unstick)
		w.want("its sibling", <-sibling, "ok")
		w.pass(time.Second)
		w.want("runs", w.panics.Load(), int32(1))
	})
}

func TestACancellationReachesOnlyItsOwnSession(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		key := w.newClient()
		mine, other := key.open(), key.open()
		cancelled, kept := mine.start("wait"), other.start("wait")
		w.want("status", must(mine.post(cancel)).Status, 202)
		w.want("the call", <-cancelled, "-32800")
		w.pass(0)
		w.want("tools that saw a cancellation", w.cancellations.Load(), int32(1))
		w.want("the other session's call", <-kept, "timeout")
	})
}

func TestADisconnectCancelsOnlyAStatelessCall(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		key := w.newClient()
		gone, stop := context.WithTimeout(w.Context(), time.Second)
		defer stop()
		w.want("stateless", resultOf(w.Post(gone, key.stateless("tools/call", "wait"), nil)), "-32800")
		w.want("classic", resultOf(w.Post(gone, key.open().request(callOf("wait")), nil)), "timeout")
	})
}

func TestAProjectRunsAtMost256Calls(t *testing.T) {
	withFixture(t, actors.Config{CallsPerMinute: 1000}, func(w *fixture) {
		session := w.newClient().open()
		for range 256 {
			session.start("stuck")
		}
		w.want("one more", session.call("whoami"), "Too many calls in flight")
		w.want("another project", w.newClient().open().call("whoami"), "ok")
		close(w.unstick)
		w.pass(0)
		w.want("remaining", must(session.post(callOf("whoami"))).Quota.Remaining, 1000-257)
	})
}

func TestSixtyCallsInAnySixtySeconds(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		key := w.newClient()
		first, second := key.open(), key.newKey().open()
		w.want("quota", must(first.post(callOf("panic"))).Quota, budget.Quota{Limit: 60, Remaining: 59, Reset: 60})
		w.pass(45 * time.Second)
		for range 59 {
			w.want("a call", second.call("whoami"), "ok")
		}
		_, err := w.Post(w.Context(), key.stateless("tools/call", "whoami"), nil)
		refusal, _ := errors.AsType[*httperror.Error](err)
		w.want("retry after", refusal.RetryAfter, 15)
		w.want("ping", first.call("ping"), "ok")
		w.pass(15*time.Second - 1)
		w.want("just before", first.call("whoami"), "Too many requests")
		w.pass(1)
		w.want("on time", first.call("whoami"), "ok")
		w.want("the next", first.call("whoami"), "Too many requests")
	})
}

func TestDrainWaitsForCallsAndThenClosesStreams(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		key := w.newClient()
		socket := key.connect(actors.WebSocket)
		socket.deliver(callOf("stuck"))
		go w.Drain(w.Context())
		w.pass(time.Second)
		w.want("a new request", resultOf(key.post(initialize)), "The server is shutting down")
		close(w.unstick)
		w.pass(0)
		w.want("replies", len(w.sent[socket.stream]), 1)
		w.want("closed", w.closed[socket.stream], true)
	})
}

func TestStopReportsAToolThatWillNotEnd(t *testing.T) {
	withFixture(t, actors.Config{}, func(w *fixture) {
		result := w.newClient().open().start("stuck")
		ctx, stop := context.WithTimeout(w.Context(), time.Second)
		defer stop()
		w.want("timed out", errors.Is(w.Tree.Stop(ctx), context.DeadlineExceeded), true)
		w.want("the call", <-result, "-32800")
		close(w.unstick)
	})
}
