package actors

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// linger is how long an unused project keeps running. It is longer than budget.Span, so
// no debit still counts when the project stops.
const linger = 3 * time.Minute

// project owns its session count and cap, the budget, the calls in flight and the
// workspace with its breakers. It supervises its sessions, its workers, and the calls
// that have no session. The other files named project have those parts.
type project struct {
	*projectRef
	tree      *Tree
	workspace *workspace.Workspace

	budget budget.Window
	// budgetUnsaved is set from a debit until the journal takes the budget.
	budgetUnsaved bool
	// reservation is the one that is in the store, and limit is the one that the last call had.
	reservation budget.Reservation
	limit       int
	// memberBudgets count each member's console pages. They are not stored.
	memberBudgets map[ident.ID]*budget.Window
	// inFlight is the admitted calls whose tool has not returned, whoever supervises them.
	inFlight     map[*Call]struct{}
	calls        callSet // Those that the project supervises itself.
	awaitingIdle []awaitIdle

	sessions projectSessions
	workers  []*workerState

	lastUsed wire.Time
	alarm    alarm
	// life is the context of the workers. It ends when the project begins to stop.
	life context.Context
	end  context.CancelFunc
}

// projectRef is what others may know of a project.
type projectRef struct {
	actorRef
	id, orgID ident.ID
	org       *actor.PID
	shard     *shardRef
}

// The messages of a project about calls.
type (
	// admitCall asks to run a call.
	admitCall struct{ *Call }
	// releaseCall comes from a session, when the tool of one of its calls has returned.
	releaseCall struct{ call *Call }
	// abandonCall says that nobody waits any more for a call that has no session.
	abandonCall struct{ call *Call }
	// interruptCalls cancels every call that has no session.
	interruptCalls struct{}
	// awaitIdle is answered once no call is running.
	awaitIdle struct{ reply[done] }
	// readActivity asks what the project is doing.
	readActivity struct{ reply[activity] }
)

func newProject(t *Tree, ref *projectRef) *project {
	p := &project{projectRef: ref, tree: t, inFlight: map[*Call]struct{}{}, memberBudgets: map[ident.ID]*budget.Window{}, lastUsed: t.now()}
	p.life, p.end = context.WithCancel(context.Background())
	p.workspace = t.config.Services.Open(ref.id, func(name string) { t.tell(ref.pid, wakeWorker{name}) })
	p.sessions = newProjectSessions(p)
	return p
}

// Receive handles one message.
func (p *project) Receive(ctx actor.Context) {
	defer addStack()
	if isLifecycle(ctx.Message()) {
		return
	}
	switch m := ctx.Message().(type) {
	case admitCall:
		p.admit(ctx, m.Call)
	case releaseCall:
		p.callEnded(m.call)
	case *callReturned:
		p.calls.finish(p, m)
	case abandonCall:
		p.calls.cancel(p, ErrCancelled, func(c *Call) bool { return c == m.call })
	case interruptCalls:
		p.calls.cancel(p, ErrInterrupted, everyCall)
	case awaitIdle:
		p.awaitingIdle = append(p.awaitingIdle, m)

	case *openSession:
		p.requestSlot(ctx, m)
	case slotDecision:
		p.open(ctx, m)
	case forSession:
		p.forward(ctx, m)
	case sessionClosed:
		p.release(ctx, m)
	case revoke:
		m.send(p.revoke(m.credential), nil)

	case startWorkers:
		p.startWorkers(ctx)
	case wakeWorker:
		p.wake(ctx, m.name)
	case stepDone:
		p.stepDone(ctx, m)

	case takeBudget:
		p.budgetUnsaved = false
		m.send(p.budgetToStore(), nil)
	case reservationStored:
		p.reservation = m.Reservation
	case returnReservation:
		if p.reservation.Through > 0 {
			p.noteBudget()
		}
		m.send(done{}, nil)
	case restoreBudget:
		p.budget = m.window
		m.send(done{}, nil)
	case readActivity:
		m.send(activity{len(p.sessions.open), len(p.inFlight), p.budget.Used(p.tree.now()), p.workspace}, nil)

	case tick:
		p.tick(ctx)
	case stop:
		p.stop(ctx)
	}
	p.afterMessage(ctx)
}

// admit checks a call against the project's limits, and hands it to its supervisor.
func (p *project) admit(ctx actor.Context, c *Call) {
	now := p.tree.now()
	p.lastUsed = now
	quota, err := p.debit(c, now)
	if err != nil {
		c.result.send(Result{Quota: quota}, err)
		return
	}
	run := &runningCall{call: c, workspace: p.workspace, quota: quota, began: now}
	if c.Session == nil {
		p.calls.start(ctx, p.tree, run)
	} else {
		ctx.Send(c.Session.pid, startCall{run})
	}
	if c.Limits != Unlimited {
		p.inFlight[c] = struct{}{} // Last, so that a panic above leaves no slot taken.
	}
}

// mayServe checks again what the caller checked before it sent its message, so that
// nothing starts behind a deletion or a drain.
func (p *project) mayServe(who tools.Principal) error {
	switch {
	case p.tree.Draining():
		return ErrDraining
	case who.Credential != nil && !p.tree.allows(who.Credential.ID, p.id), who.Credential == nil && !p.exists():
		return ErrRevoked
	case p.stopping():
		return errStopped
	}
	return nil
}

func (p *project) exists() bool {
	_, exists := p.tree.directory.Project(p.id)
	return exists
}

// callEnded frees a call's place among those in flight.
func (p *project) callEnded(c *Call) { delete(p.inFlight, c) }

// callAnswered counts the end of a call as use of the project, and returns the time.
func (p *project) callAnswered() wire.Time {
	p.lastUsed = p.tree.now()
	return p.lastUsed
}

// tick times out overdue calls, and stops the project if it has been unused for long enough.
func (p *project) tick(ctx actor.Context) {
	p.alarm.clear()
	now := p.tree.now()
	p.calls.expire(p, now)
	if time.Duration(now-p.lastUsed) >= linger && p.sessions.isEmpty() && p.isIdle() && !p.workersNeeded() && !p.stopping() {
		p.stop(ctx)
		p.scheduleRestart()
	}
}

// stop cancels the project's calls and workers, and closes its sessions. It may be repeated.
func (p *project) stop(ctx actor.Context) {
	p.end()
	p.alarm.clear()
	p.budget = budget.Window{} // At a shutdown it has been stored already.
	p.noteBudget()
	p.calls.cancel(p, ErrInterrupted, everyCall)
	for session := range p.sessions.open {
		ctx.Send(session.pid, stop{})
	}
	for _, w := range p.workers {
		ctx.Send(w.pid, stop{})
	}
}

// nextUnusedCheck returns when to see next whether the project has gone unused.
func (p *project) nextUnusedCheck() wire.Time {
	now := p.tree.now()
	if unusedAt := p.lastUsed.Add(linger); unusedAt > now {
		return unusedAt
	}
	return now.Add(linger)
}

func (p *project) stopping() bool { return p.life.Err() != nil }

func (p *project) isIdle() bool { return len(p.inFlight) == 0 && len(p.calls) == 0 }

// afterMessage does what follows from the state that a message has left: it answers those who
// wait for the last call, and then either sets the alarm or finishes stopping.
func (p *project) afterMessage(ctx actor.Context) {
	if p.isIdle() {
		for _, idler := range p.awaitingIdle {
			idler.send(done{}, nil)
		}
		p.awaitingIdle = nil
	}
	switch {
	case !p.stopping() && p.alarm.at == 0:
		p.alarm.tickBy(p.tree, ctx.Self(), min(p.calls.nextDeadline(), p.nextUnusedCheck()))
	case !p.stopping():
		p.alarm.tickBy(p.tree, ctx.Self(), p.calls.nextDeadline())
	case p.isIdle() && p.sessions.isEmpty():
		stopOnceChildless(ctx)
	}
}
