package actors

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"
)

// System is the actor system, and the supervisor strategy of every actor in it. Its
// registry of actors takes megabytes, so the trees of one process should share it.
type System struct {
	root *actor.RootContext
	log  *slog.Logger
	pool goroutinePool
	// options are those that every actor has.
	options []actor.PropsOption
	calls   *actor.Props
}

// NewSystem returns a system that logs each panic. It needs no closing.
func NewSystem(log *slog.Logger) *System { return newSystem(log) }

func newSystem(log *slog.Logger, options ...actor.PropsOption) *System {
	silent := func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }
	system := actor.NewActorSystem(actor.WithLoggerFactory(silent))
	// The system's own event stream logs dead letters with their payloads.
	system.EventStream = eventstream.NewEventStream()
	s := &System{root: system.Root, log: log}
	s.options = append([]actor.PropsOption{actor.WithMailbox(actor.UnboundedLockfree()), actor.WithDispatcher(&s.pool), actor.WithSupervisor(s)}, options...)
	s.calls = s.props(func() actor.Actor { return call{} })
	return s
}

// props describes an actor. Mailboxes are unbounded: admission bounds what is sent.
func (s *System) props(produce actor.Producer, options ...actor.PropsOption) *actor.Props {
	return actor.PropsFromProducer(produce, s.options...).Configure(options...)
}

// spawnRoot starts an actor that has no parent, under a guardian with the same strategy.
func (s *System) spawnRoot(root actor.Actor) *actor.PID {
	return s.root.Spawn(s.props(func() actor.Actor { return root }, actor.WithGuardian(s)))
}

// HandleFailure is what every supervisor does when a child panics.
//
// A call is stopped, so its tool never runs twice. Any other actor is resumed with its
// state, because a restart would stop all its children and forget its counts. What
// remains is the message that it was handling, which may be half done:
//
//   - A request fails with ErrFailed, so that no caller is left waiting.
//   - Any other message is sent again. Its handler must therefore be idempotent, which is
//     why slots and running calls are kept as sets, and not as counters.
func (s *System) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, history *actor.RestartStatistics, reason, message any) {
	s.log.Error("actor failed", "message", fmt.Sprintf("%T", message), "error", fmt.Sprint("panic: ", reason))
	if run, isCall := message.(*runCall); isCall {
		parent.StopChildren(child)
		s.root.Send(run.parent, &callReturned{call: run.call, err: ErrFailed})
		return
	}
	parent.ResumeChildren(child)
	switch m := message.(type) {
	case startCall:
		s.root.Send(child, callNotStarted{m.call})
	case step:
		s.root.Send(child, stepFailed{})
	case *openSession:
		s.root.Send(child, slotDecision{opening: m, err: ErrFailed})
	case requestSlot:
		s.root.Send(m.opening.session.project.pid, slotDecision{opening: m.opening, err: ErrFailed})
	case request:
		m.fail(ErrFailed)
	default:
		time.AfterFunc(redeliveryDelay(history), func() { s.root.Send(child, message) })
	}
}

// redeliveryDelay counts a failure. The first in a minute has no delay, and later ones a
// longer and longer one, so that a message which always panics does not take a processor.
func redeliveryDelay(history *actor.RestartStatistics) time.Duration {
	recent := history.NumberOfFailures(time.Minute)
	if recent == 0 {
		history.Reset()
	}
	history.Fail()
	return time.Duration(1<<min(recent, 14)-1) * time.Millisecond
}

// addStack, when deferred, adds the stack to a panic and lets it go on to the supervisor.
func addStack() {
	if cause := recover(); cause != nil {
		panic(fmt.Sprintf("%.200s\n%s", fmt.Sprint(cause), debug.Stack()))
	}
}

// stop asks an actor to end its work and its children, and then to stop.
type stop struct{}

// stopOnceChildless stops the actor unless it has a child. The tree stops from the leaves
// up, so a child's messages to its ancestors always arrive.
func stopOnceChildless(ctx actor.Context) {
	if len(ctx.Children()) == 0 {
		ctx.Stop(ctx.Self())
	}
}

// isLifecycle reports whether a message is one that protoactor sends around an actor's life.
func isLifecycle(message any) bool {
	switch message.(type) {
	case *actor.Started, *actor.Stopping, *actor.Stopped:
		return true
	}
	return false
}
