package actors

import (
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// callSet is the calls that one session or project supervises, oldest first. It is part
// of that actor's state.
//
// A call is answered once: by its tool, by its deadline or by a cancellation, whichever
// is first. It stays in the set, and in flight, until its tool has returned.
type callSet []*runningCall

// runningCall is an admitted call. The project makes it, and it then belongs to the
// call's supervisor.
type runningCall struct {
	call      *Call
	workspace *workspace.Workspace
	quota     budget.Quota
	began     wire.Time
	deadline  wire.Time // wire.Latest if there is none.
	cancel    context.CancelFunc
	answered  bool
}

// callOwner is the actor that a callSet belongs to. It hears of each event before the caller does.
type callOwner interface {
	// callEnded reports that a call's tool has returned, or will never run. It may be repeated.
	callEnded(*Call)
	// callAnswered reports that a call is about to be answered, and asks for the time.
	callAnswered() wire.Time
}

func everyCall(*Call) bool { return true }

// start spawns the actor of a call.
func (set *callSet) start(ctx actor.Context, t *Tree, run *runningCall) {
	m := &runCall{call: run.call, workspace: run.workspace, parent: ctx.Self(), log: t.config.Log}
	if run.call.Limits == Unlimited {
		run.deadline = wire.Latest
		m.ctx, run.cancel = context.WithCancel(run.call.ctx)
	} else {
		run.deadline = run.began.Add(t.config.CallTimeout)
		m.ctx, run.cancel = context.WithDeadline(context.Background(), t.started.Add(time.Duration(run.deadline-t.startedAt)))
	}
	ctx.Send(ctx.Spawn(t.system.calls), m)
	*set = append(*set, run)
}

// finish removes a call whose tool has returned, and answers it if nothing else has.
func (set *callSet) finish(owner callOwner, m *callReturned) {
	owner.callEnded(m.call)
	at := set.index(m.call)
	if at < 0 {
		m.call.fail(m.err)
		return
	}
	run := (*set)[at]
	run.cancel()
	run.answer(owner, m.text, m.err)
	*set = slices.Delete(*set, at, at+1)
}

// cancel cancels the calls that match. It answers them at once, except for those with no
// limits, whose callers wait until the tool has returned.
func (set callSet) cancel(owner callOwner, cause error, matches func(*Call) bool) {
	for _, run := range set {
		if !matches(run.call) {
			continue
		}
		run.cancel()
		if run.call.Limits != Unlimited {
			run.answer(owner, nil, cause)
		}
	}
}

// expire answers the calls that are out of time. Their contexts end by themselves.
func (set callSet) expire(owner callOwner, now wire.Time) {
	for _, run := range set {
		if run.deadline <= now {
			run.answer(owner, nil, context.DeadlineExceeded)
		}
	}
}

// nextDeadline returns the earliest deadline of a call that waits, or wire.Latest.
func (set callSet) nextDeadline() wire.Time {
	for _, run := range set {
		if !run.answered && run.deadline != wire.Latest {
			return run.deadline
		}
	}
	return wire.Latest
}

// isWaiting reports whether some call has yet to be answered.
func (set callSet) isWaiting() bool {
	return slices.ContainsFunc(set, func(run *runningCall) bool { return !run.answered })
}

func (set callSet) has(c *Call) bool { return set.index(c) >= 0 }

func (set callSet) index(c *Call) int {
	return slices.IndexFunc(set, func(run *runningCall) bool { return run.call == c })
}

func (run *runningCall) answer(owner callOwner, text []byte, err error) {
	if !run.answered {
		run.answered = true
		took := time.Duration(owner.callAnswered() - run.began)
		run.call.result.send(Result{Text: text, Quota: run.quota, Took: took}, err)
	}
}
