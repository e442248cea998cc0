// Package retention removes traces: on request, and when they pass the project's
// retention. It then takes them off the disk. It imports the tool framework, the
// workspace, the indexer's labels, persistence and protocol.
package retention

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/tools/workspace"
)

const sweepEvery = time.Hour

// Worker returns the project's janitor.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Retention, Step: (&worker{w: w}).step}
}

type worker struct {
	w         *workspace.Workspace
	nextSweep time.Time
	cursor    spans.Sweep     // Losing it only repeats some reading.
	diskFull  backoff.Backoff // Delays a purge after one that found the disk full.
}

func (j *worker) step(ctx context.Context) (time.Time, error) {
	if !time.Now().Before(j.nextSweep) {
		if more, err := j.sweep(ctx); more || err != nil {
			return time.Now(), err
		}
		j.nextSweep = time.Now().Add(sweepEvery)
	}
	next, err := j.purgeIfDue(ctx)
	if next.IsZero() || next.After(j.nextSweep) {
		next = j.nextSweep
	}
	return next, err
}

// sweep deletes a batch of expired traces, which no answer has shown since they expired.
func (j *worker) sweep(ctx context.Context) (more bool, err error) {
	if more, err = j.w.Spans.Expire(ctx, &j.cursor, j.w.Cutoff()); err != nil || !more {
		j.cursor = spans.Sweep{}
		return false, err
	}
	return true, j.w.AwaitIndex(ctx)
}
