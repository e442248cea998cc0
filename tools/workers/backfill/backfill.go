// Package backfill has the worker that applies a new or changed detection to the traces
// that are already stored. It imports scoring, the workspace, persistence and protocol.
package backfill

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// stepLength is how much work a crash can undo. Each commit rewrites the columns
	// of the segments with hits, so it is not shorter.
	stepLength = time.Second
	// One goroutine of a backfill pauses briefly at this interval. While all processors are
	// busy, Go polls the network only every 10 ms, and the project's own calls would wait for
	// that.
	pauseEvery, pause = 2 * time.Millisecond, 200 * time.Microsecond
)

// Worker returns the worker that scores stored traces with a new rule. It works
// in short time slices, so live calls pass it. Its cursor is committed with its hits.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Backfiller, Step: (&backfiller{w: w}).step}
}

// backfiller holds the worker's state between steps.
type backfiller struct {
	w *workspace.Workspace
	// current is the backfill in progress, and remaining the traces that it has yet to score,
	// in order of id.
	current   detections.Backfill
	remaining []trace.ID
}

// step advances one backfill, and counts a failure against it.
func (b *backfiller) step(ctx context.Context) (time.Time, error) {
	job, d, err := b.next(ctx)
	if err != nil || d == nil {
		b.current, b.remaining = detections.Backfill{}, nil
		return time.Time{}, err
	}
	if err = b.advance(ctx, job, d); errors.Is(err, scoring.ErrEdited) {
		return time.Now(), nil
	}
	if err != nil && ctx.Err() == nil {
		job.Failures++
		err = errors.Join(err, b.w.Update(ctx, func(batch *persistence.Batch) error {
			job.Put(batch, b.w.ID)
			return nil
		}))
	}
	return time.Now(), err
}

// next picks the oldest backfill that can go on, and drops those that a later change
// has replaced. That of a paused detection waits.
func (b *backfiller) next(ctx context.Context) (job detections.Backfill, d *detections.Detection, err error) {
	var queue []detections.Backfill
	err = b.w.Read(ctx, func(r persistence.Reader) (err error) {
		queue, err = detections.Backfills(r, b.w.ID)
		return err
	})
	if err != nil || len(queue) == 0 {
		return job, nil, err
	}
	snapshot, err := b.w.Detections.Latest(ctx)
	if err != nil {
		return job, nil, err
	}
	err = b.w.Update(ctx, func(batch *persistence.Batch) error {
		for _, queued := range queue {
			switch owner := detectionOf(snapshot, queued); {
			case owner == nil:
				queued.Delete(batch, b.w.ID)
			case !owner.Paused && (d == nil || job.Failed() && queued.Failures < job.Failures):
				job, d = queued, owner
			}
		}
		return nil
	})
	return job, d, err
}

// detectionOf returns the detection that a backfill is for, unless it has gone or asked for another.
func detectionOf(snapshot *detections.Snapshot, job detections.Backfill) *detections.Detection {
	if d, _ := snapshot.Detection(job.Detection); d != nil && d.Backfill == job.RequestedAt {
		return d
	}
	return nil
}

// advance scores traces for up to stepLength, and commits their hits with the backfill's
// cursor.
func (b *backfiller) advance(ctx context.Context, job detections.Backfill, d *detections.Detection) error {
	w := b.w
	compiled, err := scoring.CompileOne(ctx, w, d)
	if err != nil {
		return err
	}
	if job != b.current {
		if err := b.listRemaining(ctx, job); err != nil {
			return err
		}
	}
	updates, scorers, done, err := b.score(ctx, compiled)
	if err != nil {
		return err
	}
	job.Failures = 0
	if done > 0 {
		job.Cursor, job.Progress = b.remaining[done-1], job.Progress+(1-job.Progress)*float64(done)/float64(len(b.remaining))
	}
	err = w.Index.AddAggregates(ctx, updates, func(batch *persistence.Batch) {
		scorers.QueueFollowUpWork(batch)
		if done == len(b.remaining) {
			job.Delete(batch, w.ID)
			changed := changes.Backlog{}
			changed.Add(changes.AllWorkflows)
			changed.Enqueue(batch, w.ID)
		} else {
			job.Put(batch, w.ID)
		}
	})
	if err == nil {
		b.current, b.remaining = job, b.remaining[done:]
		scorers.Wake()
		w.Wake(workspace.ChangeDetector)
	}
	return err
}

// listRemaining finds the traces that are left to score. It first lets the indexer finish
// what it may be scoring without the new rule; all that it takes after that, it scores
// with it.
func (b *backfiller) listRemaining(ctx context.Context, job detections.Backfill) error {
	if err := b.w.AwaitIndex(ctx); err != nil {
		return err
	}
	view, err := b.w.Index.View(ctx, b.w.Cutoff())
	if err != nil {
		return err
	}
	defer view.Close()
	ids, err := view.Traces(ctx, index.Filter{Bounds: []index.Bound{index.StartsIn(job.RequestedAt.Add(-detections.BackfillPeriod), wire.Latest)}})
	ids = slices.DeleteFunc(ids, func(id trace.ID) bool { return bytes.Compare(id[:], job.Cursor[:]) <= 0 })
	slices.SortFunc(ids, func(x, y trace.ID) int { return bytes.Compare(x[:], y[:]) })
	b.current, b.remaining = detections.Backfill{}, ids
	return err
}

// score scores the first done of the remaining traces, and returns their hits as
// updates to the index.
func (b *backfiller) score(ctx context.Context, compiled *scoring.CompiledDetections) (updates []index.AggregateUpdate, scorers scoring.Scorers, done int, err error) {
	view, err := b.w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return nil, nil, 0, err
	}
	defer view.Close()
	var mu sync.Mutex
	done, err = b.w.ScanTraces(ctx, view.Snapshot, b.remaining, math.MaxInt, time.Now().Add(stepLength), func() workspace.Visitor {
		scorer := compiled.Scorer(b.w, view)
		scorers = append(scorers, scorer)
		pauses, woke := len(scorers) == 1, time.Now()
		return func(_ int, t *workspace.Trace) error {
			if pauses && time.Since(woke) > pauseEvery {
				time.Sleep(pause)
				woke = time.Now()
			}
			aggregates, err := scorer.Detect(ctx, t)
			if len(aggregates) > 0 {
				mu.Lock()
				defer mu.Unlock()
				updates = append(updates, index.AggregateUpdate{Trace: t.ID, Updated: t.Head.Last, Aggregates: aggregates})
			}
			return err
		}
	})
	return updates, scorers, done, err
}
