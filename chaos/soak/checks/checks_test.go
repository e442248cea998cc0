package checks

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func during(from, to float64) Interval {
	return Interval{time.Duration(from * float64(time.Second)), time.Duration(to * float64(time.Second))}
}

func killAt(second float64) Timeline {
	kill := []Interval{during(second, second+0.5)}
	return Timeline{Kills: kill, Outages: kill}
}

// checkResults expects each result in kept to be nil, and each in broken to name the guarantee.
func checkResults(t *testing.T, guarantee Guarantee, kept, broken map[string]error) {
	t.Helper()
	for name, err := range kept {
		if err != nil {
			t.Errorf("%s: a false alarm: %v", name, err)
		}
	}
	for name, err := range broken {
		if violation, ok := errors.AsType[*Violation](err); !ok || violation.Guarantee != guarantee {
			t.Errorf("%s: got %v, want a violation of %q", name, err, guarantee)
		}
	}
}

func TestRunningCountsOverlappingHaltsOnce(t *testing.T) {
	timeline := Timeline{Outages: []Interval{during(4, 6), during(0, 2), during(3, 5), {9 * time.Second, Forever}}}
	if got := timeline.Uptime(during(1, 10)); got != 4*time.Second {
		t.Errorf("got %v, want 4s", got)
	}
}

func TestLedger(t *testing.T) {
	read := func(reads ...Read) error {
		return Durability(TraceBatch{Writes: []Write{{OK, "a"}, {NoReply, "b"}, {HTTP(429), "c"}}, Reads: reads})
	}
	without, with := Read{Found: 0b01, Count: 1}, Read{Found: 0b11, Count: 2}
	checkResults(t, WritesDurable, map[string]error{
		"an unknown write lands late": read(without, with),
		"deleted":                     read(with, Read{Deleted: 0b11}),
	}, map[string]error{
		"lost":               read(Read{}),
		"seen, then lost":    read(with, without),
		"refused but stored": read(Read{Found: 0b101, Count: 2}),
		"counted twice":      read(Read{Found: 0b01, Count: 2}),
		"torn":               read(Read{Found: 0b11, Count: 2, Texts: map[int]string{0: "a", 1: ""}}),
		"back from deletion": read(Read{Found: 0b01, Count: 1, Deleted: 0b01}),
	})
}

func TestBudget(t *testing.T) {
	three := []Interval{during(1, 1.1), during(2, 2.1), during(30, 30.1)}
	frozenThenKilled := killAt(10)
	frozenThenKilled.Outages = []Interval{during(3, 10.5)}
	checkResults(t, BudgetEnforced, map[string]error{
		"at the limit":            Budget(three, 3, Timeline{}),
		"a minute apart":          Budget([]Interval{during(1, 1.1), during(61, 61.1)}, 1, Timeline{}),
		"perhaps a minute apart":  Budget([]Interval{during(1, 5), during(58, 62)}, 1, Timeline{}),
		"forgotten in a kill":     Budget(three, 2, killAt(4)),
		"frozen before it stored": Budget(three, 2, frozenThenKilled),
	}, map[string]error{
		"over the limit":          Budget(three, 2, Timeline{}),
		"too old to be forgotten": Budget(three, 2, killAt(5)),
		"over before the kill":    Budget(three, 2, killAt(31)),
		"refilled by SIGTERM":     Budget(three, 2, Timeline{Outages: []Interval{during(2.2, 3)}}),
	})
}

func TestCaps(t *testing.T) {
	held := func(project string, from, to float64, answer Outcome) Session {
		return Session{Project: project, Opening: during(from-0.1, from), Ping: during(to, to+0.1), Outcome: answer}
	}
	first := held("a", 1, 3, OK)
	checkResults(t, CapsEnforced, map[string]error{
		"in turn":         Caps([]Session{first, held("a", 3.05, 4, OK)}, 1, 1),
		"perhaps in turn": Caps([]Session{held("a", 1, 3, NoReply), held("a", 2, 4, OK)}, 1, 1),
		"two projects":    Caps([]Session{first, held("b", 2, 4, OK)}, 1, 2),
	}, map[string]error{
		"the project's":      Caps([]Session{first, held("a", 2, 4, OK)}, 1, 2),
		"the organization's": Caps([]Session{first, held("b", 2, 4, OK)}, 1, 1),
	})
}

func TestContinuity(t *testing.T) {
	lost := []Session{{Opening: during(1, 1.1), Ping: during(5, 5.1), Outcome: HTTP(404), Resumable: true}}
	checkResults(t, SessionsSurvive, map[string]error{
		"idle":                Continuity(lost, 4*time.Second, Timeline{}),
		"forgotten in a kill": Continuity(lost, time.Minute, killAt(3)),
	}, map[string]error{
		"for no reason":           Continuity(lost, time.Minute, Timeline{}),
		"too old to be forgotten": Continuity(lost, time.Minute, killAt(4)),
	})
}

func TestIsolation(t *testing.T) {
	shown := func(tenant, reply string) error { return Isolation([]Call{{Tenant: tenant, Reply: reply}}) }
	checkResults(t, TenantsIsolated, map[string]error{
		"its own":      shown(TenantMarker(12), TenantMarker(12)+" wrote"),
		"cut short":    shown(TenantMarker(12), TenantMarker(1)+"…"),
		"the operator": shown("", TenantMarker(1)+" wrote"),
	}, map[string]error{
		"another's": shown(TenantMarker(1), TenantMarker(1)+" and "+TenantMarker(12)+" wrote"),
	})
}

func TestAnswers(t *testing.T) {
	got := func(answer, want Outcome) error { return Outcomes([]Call{{Outcome: answer, Want: want}}) }
	checkResults(t, AnswersCorrect, map[string]error{
		"draining":      got(HTTP(503), HTTP(413)),
		"a deleted key": got(HTTP(401), HTTP(401)),
		"at a cap":      got(HTTP(429), ""),
	}, map[string]error{
		"oversized but taken": got(OK, HTTP(413)),
		"a false 401":         got(HTTP(401), ""),
		"a 500":               got(HTTP(500), ""),
		"a panic":             got(Internal, ""),
	})
}

func TestDeadlines(t *testing.T) {
	slow := []Call{{Interval: during(0, 10), Tool: true, Outcome: Timeout}}
	checkResults(t, DeadlinesMet, map[string]error{
		"in time": Deadlines(slow, 10*time.Second, Timeline{}),
		"frozen":  Deadlines(slow, 2*time.Second, Timeline{Outages: []Interval{during(1, 9)}}),
	}, map[string]error{
		"a ping that hangs":   Deadlines([]Call{{Interval: during(0, 30), Outcome: NoReply}}, 2*time.Second, Timeline{}),
		"late":                Deadlines(slow, 2*time.Second, Timeline{}),
		"only briefly frozen": Deadlines(slow, 2*time.Second, Timeline{Outages: []Interval{during(1, 2)}}),
	})
}

func TestDisconnection(t *testing.T) {
	checkResults(t, SlowClientsDropped, map[string]error{
		"frozen": Disconnection("a sender", during(0, 40), Timeline{Outages: []Interval{during(5, 25)}}),
	}, map[string]error{
		"kept": Disconnection("a sender", during(0, 40), Timeline{}),
	})
}

func TestEdits(t *testing.T) {
	edit := func(interval Interval, cause string, answer Outcome, version int) FixOp {
		return FixOp{Interval: interval, Kind: Edit, Cause: cause, Outcome: answer, Version: version}
	}
	get := func(at float64, cause string, version int) FixOp {
		return FixOp{Interval: during(at, at+1), Kind: Get, Outcome: OK, Cause: cause, Version: version}
	}
	run := func(final string, ops ...FixOp) error { return Linearizability("a", ops, strings.Fields(final)) }
	done, unknown := edit(during(0, 2), "b", OK, 2), edit(during(0, 2), "b", NoReply, 0)
	checkResults(t, EditsLinearizable, map[string]error{
		"overlapping":     run("a c b", edit(during(0, 2), "b", OK, 3), edit(during(1, 3), "c", OK, 2)),
		"never landed":    run("a", unknown),
		"landed late":     run("a b", unknown, get(3, "a", 1)),
		"many unknown":    run("a b b", slices.Repeat([]FixOp{unknown}, 8)...),
		"restored":        run("a b a", done, FixOp{Interval: during(3, 4), Kind: Restore, Restored: 1, Outcome: OK, Version: 3}),
		"no such version": run("a", FixOp{Kind: Restore, Restored: 2, Outcome: NotFound}),
	}, map[string]error{
		"one number twice": run("a b c", done, edit(during(1, 3), "c", OK, 2)),
		"out of order":     run("a c b", edit(during(0, 1), "b", OK, 3), edit(during(2, 3), "c", OK, 2)),
		"a stale read":     run("a b", done, get(3, "a", 1)),
		"lost":             run("a", done),
		"applied twice":    run("a b b", unknown),
		"seen, then lost":  run("a", unknown, get(3, "b", 2)),
		"the fix is gone":  run(""),
	})
}

func TestBreaker(t *testing.T) {
	watch := func(samples ...BreakerSample) error { return Breaker("model", samples) }
	checkResults(t, BreakersWork, map[string]error{
		"opens and closes": watch(BreakerSample{true, 3}, BreakerSample{false, 6}, BreakerSample{true, 6}),
	}, map[string]error{
		"never opens":  watch(BreakerSample{true, 3}, BreakerSample{true, 30}),
		"opens early":  watch(BreakerSample{false, 2}, BreakerSample{true, 2}),
		"opens late":   watch(BreakerSample{true, 30}, BreakerSample{true, 35}, BreakerSample{false, 40}, BreakerSample{true, 40}),
		"never closes": watch(slices.Repeat([]BreakerSample{{false, 5}}, 3)...),
	})
}

func TestLeaks(t *testing.T) {
	before := ResourceUsage{Sessions: 3, Goroutines: 20, Descriptors: 10, Heap: 8 << 20}
	checkResults(t, NoLeaks, map[string]error{
		"about the same": Leaks(before, ResourceUsage{Goroutines: 21, Descriptors: 10, Heap: 12 << 20}),
	}, map[string]error{
		"a session":   Leaks(before, ResourceUsage{Sessions: 1}),
		"a call":      Leaks(before, ResourceUsage{Calls: 1}),
		"goroutines":  Leaks(before, ResourceUsage{Goroutines: 30}),
		"descriptors": Leaks(before, ResourceUsage{Descriptors: 15}),
		"memory":      Leaks(before, ResourceUsage{Heap: 40 << 20}),
	})
}
