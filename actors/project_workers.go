package actors

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// workerState is what a project knows of one of its workers. The project sends a worker
// one step at a time, so any number of wakes cost one more step, and none is lost.
type workerState struct {
	name string
	pid  *actor.PID
	// busy is set while a step runs, and woken if another must follow it.
	busy, woken bool
	due         time.Time // Zero if only a wake brings the next step.
}

// The messages of a project about its workers.
type (
	// startWorkers is the organization's first message to a project.
	startWorkers struct{}
	// wakeWorker comes from the workspace when there is work, or from a worker's timer.
	wakeWorker struct{ name string }
	// stepDone comes from a worker.
	stepDone struct {
		name string
		due  time.Time
	}
)

// startWorkers spawns the workers, and has each look for work. A project that was deleted
// while it was being started stops instead.
func (p *project) startWorkers(ctx actor.Context) {
	if !p.exists() {
		p.stop(ctx)
	}
	if p.stopping() || p.tree.config.Workers == nil {
		return
	}
	for _, job := range p.tree.config.Workers(p.workspace) {
		if p.worker(job.Name) == nil {
			w := &worker{tree: p.tree, project: p.projectRef, job: job, life: p.life}
			p.workers = append(p.workers, &workerState{name: job.Name, pid: ctx.Spawn(p.tree.system.props(func() actor.Actor { return w }))})
			p.wake(ctx, job.Name)
		}
	}
}

// worker returns nil if the project has no worker of that name.
func (p *project) worker(name string) *workerState {
	if at := slices.IndexFunc(p.workers, func(w *workerState) bool { return w.name == name }); at >= 0 {
		return p.workers[at]
	}
	return nil
}

// wake has a worker take a step now, or after the one that it is taking.
func (p *project) wake(ctx actor.Context, name string) {
	switch w := p.worker(name); {
	case w == nil || p.stopping():
	case w.busy:
		w.woken = true
	default:
		w.busy, w.woken = true, false
		ctx.Send(w.pid, step{})
	}
}

func (p *project) stepDone(ctx actor.Context, m stepDone) {
	w := p.worker(m.name)
	w.busy, w.due = false, m.due
	if w.woken {
		p.wake(ctx, m.name)
	}
}

// workersNeeded reports whether a worker has something to do now or soon.
func (p *project) workersNeeded() bool {
	return slices.ContainsFunc(p.workers, func(w *workerState) bool {
		return w.busy || !w.due.IsZero() && time.Until(w.due) < linger
	})
}

// scheduleRestart follows the stop of an unused project. It has the scheduler look at the
// project when a worker is next due.
func (p *project) scheduleRestart() {
	for _, w := range p.workers {
		if !w.due.IsZero() {
			p.tree.tell(p.tree.scheduler.pid, visitProject{p.id, w.due})
		}
	}
}
