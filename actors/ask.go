package actors

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"
)

// actorRef is what others may know of an actor. It never changes once it is shared.
type actorRef struct {
	pid *actor.PID
	// stopped is closed when the actor has stopped. It then answers nothing more, not
	// even what was in its mailbox.
	stopped chan struct{}
}

// errStopped means that the actor stopped without handling the request.
var errStopped = errors.New("the actor has stopped")

// request is a message whose sender waits for an answer.
type request interface {
	// fail answers with an error, unless there has been an answer already.
	fail(error)
}

// reply carries the answer to one request, and makes a message that embeds it a request.
// The first answer wins, and answering never blocks.
type reply[T any] chan answer[T]

type answer[T any] struct {
	value T
	err   error
}

// done is the answer to a request that has no result.
type done struct{}

func newReply[T any]() reply[T] { return make(reply[T], 1) }

func (r reply[T]) send(value T, err error) {
	select {
	case r <- answer[T]{value, err}:
	default:
	}
}

func (r reply[T]) fail(err error) { r.send(*new(T), err) }

// await waits for the answer, or for the actor that should give it to stop.
func (r reply[T]) await(stopped <-chan struct{}) (T, error) {
	select {
	case a := <-r:
		return a.value, a.err
	case <-stopped:
		r.fail(errStopped)
		a := <-r
		return a.value, a.err
	}
}

// ask sends a request and waits for its answer. An actor never asks, so that no two
// can wait for each other. The scheduler is the exception, since nobody asks it.
func ask[T any](t *Tree, to actorRef, message request, r reply[T]) (T, error) {
	t.tell(to.pid, message)
	return r.await(to.stopped)
}

// askSession is ask for a session. The request goes through the session's project,
// which knows whether the session is still there to answer.
func askSession[T any](t *Tree, session *Session, message request, r reply[T]) (T, error) {
	value, err := ask(t, session.project.actorRef, forSession{message, session}, r)
	if errors.Is(err, errStopped) {
		err = ErrNoSession
	}
	return value, err
}

// retry repeats a request that has no caller to pass ErrFailed to, a few times at most.
func retry(attempt func() error) (err error) {
	for range 3 {
		if err = attempt(); !errors.Is(err, ErrFailed) {
			break
		}
	}
	return err
}
