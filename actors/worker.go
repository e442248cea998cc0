package actors

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/tools/workspace"
)

// A worker that keeps failing waits twice as long each time.
const (
	firstRetry = time.Second
	lastRetry  = 2 * time.Minute
)

// worker runs one of a project's background jobs, a step at a time. It owns the job's
// timer and its back-off. Its Receive blocks for as long as a step takes.
type worker struct {
	tree    *Tree
	project *projectRef
	job     workspace.Worker
	life    context.Context // The project's.

	due     time.Time // Zero if only a wake brings the next step.
	timer   *time.Timer
	backoff backoff.Backoff
}

// The messages of a worker.
type (
	// step comes from the project, which gets a stepDone in return.
	step struct{}
	// stepFailed comes from the supervisor, when a step has panicked.
	stepFailed struct{}
)

// Receive handles one message.
func (w *worker) Receive(ctx actor.Context) {
	defer addStack()
	switch ctx.Message().(type) {
	case step:
		w.step()
		w.endStep(ctx)
	case stepFailed:
		w.backOff()
		w.endStep(ctx)
	case stop:
		w.stopTimer()
		ctx.Stop(ctx.Self())
	}
}

// step runs the job once. A wake does not cut a back-off short.
func (w *worker) step() {
	if _, waiting := w.backoff.Waiting(); waiting || w.life.Err() != nil {
		return
	}
	next, err := w.job.Step(w.life)
	if err == nil {
		w.due = next
		w.backoff.Reset()
		return
	}
	if w.life.Err() == nil {
		w.tree.config.Log.Error("worker failed", "worker", w.job.Name, "project", w.project.id, "error", err)
	}
	w.backOff()
}

func (w *worker) backOff() { w.due = w.backoff.Fail(firstRetry, lastRetry) }

// endStep reports the end of a step, and sets the timer for the next.
func (w *worker) endStep(ctx actor.Context) {
	w.stopTimer()
	tree, project, name := w.tree, ctx.Parent(), w.job.Name
	ctx.Send(project, stepDone{name, w.due})
	if !w.due.IsZero() {
		w.timer = time.AfterFunc(time.Until(w.due), func() { tree.tell(project, wakeWorker{name}) })
	}
}

func (w *worker) stopTimer() {
	if w.timer != nil {
		w.timer.Stop()
	}
}
