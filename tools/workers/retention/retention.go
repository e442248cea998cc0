// Package retention has the worker that deletes traces which pass the project's retention
// period, and purges deleted traces from the disk. It imports the workspace and
// persistence.
package retention

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/tools/workspace"
)

const sweepEvery = time.Hour

// Worker returns the project's retention worker.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Retention, Step: (&worker{w: w}).step}
}

// worker holds the retention worker's state between steps.
type worker struct {
	w         *workspace.Workspace
	nextSweep time.Time
	cursor    spans.Sweep     // Losing it only repeats some reading.
	diskFull  backoff.Backoff // Delays a purge after one that found the disk full.
}

// step sweeps for expired traces if that is due, and then purges deleted ones.
func (k *worker) step(ctx context.Context) (time.Time, error) {
	if !time.Now().Before(k.nextSweep) {
		if more, err := k.sweep(ctx); more || err != nil {
			return time.Now(), err
		}
		k.nextSweep = time.Now().Add(sweepEvery)
	}
	next, err := k.purgeIfDue(ctx)
	if next.IsZero() || next.After(k.nextSweep) {
		next = k.nextSweep
	}
	return next, err
}

// sweep deletes a batch of expired traces, which no answer has shown since they expired.
func (k *worker) sweep(ctx context.Context) (more bool, err error) {
	if more, err = k.w.Spans.Expire(ctx, &k.cursor, k.w.Cutoff()); err != nil || !more {
		k.cursor = spans.Sweep{}
		return false, err
	}
	return true, k.w.AwaitIndex(ctx)
}
