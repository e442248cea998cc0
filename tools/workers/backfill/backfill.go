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
	// One processor of a backfill naps after each stint. While all are busy, Go looks
	// at the network only every 10 ms, and the project's own calls would wait for that.
	stint, nap = 2 * time.Millisecond, 200 * time.Microsecond
)

// Worker returns the worker that scores stored traces with a new rule. It works
// in short turns, so live calls pass it. Its cursor is committed with its hits.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Backfiller, Step: (&backfiller{w: w}).step}
}

type backfiller struct {
	w *workspace.Workspace
	// left is the traces that the backfill in hand has yet to do, in order of id.
	inHand detections.Backfill
	left   []trace.ID
}

func (b *backfiller) step(ctx context.Context) (time.Time, error) {
	f, d, err := b.next(ctx)
	if err != nil || d == nil {
		b.inHand, b.left = detections.Backfill{}, nil
		return time.Time{}, err
	}
	if err = b.advance(ctx, f, d); errors.Is(err, scoring.ErrEdited) {
		return time.Now(), nil
	}
	if err != nil && ctx.Err() == nil {
		f.Failures++
		err = errors.Join(err, b.w.Update(ctx, func(batch *persistence.Batch) error {
			f.Put(batch, b.w.ID)
			return nil
		}))
	}
	return time.Now(), err
}

// next picks the oldest backfill that can go on, and drops those that a later change
// has replaced. That of a paused detection waits.
func (b *backfiller) next(ctx context.Context) (f detections.Backfill, d *detections.Detection, err error) {
	var queue []detections.Backfill
	err = b.w.Read(ctx, func(r persistence.Reader) (err error) {
		queue, err = detections.Backfills(r, b.w.ID)
		return err
	})
	if err != nil || len(queue) == 0 {
		return f, nil, err
	}
	edition, err := b.w.Detections.Latest(ctx)
	if err != nil {
		return f, nil, err
	}
	err = b.w.Update(ctx, func(batch *persistence.Batch) error {
		for _, queued := range queue {
			switch its := wanting(edition, queued); {
			case its == nil:
				queued.Delete(batch, b.w.ID)
			case !its.Paused && (d == nil || f.Failed() && queued.Failures < f.Failures):
				f, d = queued, its
			}
		}
		return nil
	})
	return f, d, err
}

// wanting returns the detection that a backfill is for, unless it has gone or asked for another.
func wanting(edition *detections.Snapshot, f detections.Backfill) *detections.Detection {
	if d, _ := edition.Detection(f.Detection); d != nil && d.Backfill == f.RequestedAt {
		return d
	}
	return nil
}

func (b *backfiller) advance(ctx context.Context, f detections.Backfill, d *detections.Detection) error {
	w := b.w
	panel, err := scoring.CompileOne(ctx, w, d)
	if err != nil {
		return err
	}
	if f != b.inHand {
		if err := b.list(ctx, f); err != nil {
			return err
		}
	}
	amendments, scorers, done, err := b.score(ctx, panel)
	if err != nil {
		return err
	}
	if f.Failures = 0; done > 0 {
		f.Cursor, f.Progress = b.left[done-1], f.Progress+(1-f.Progress)*float64(done)/float64(len(b.left))
	}
	err = w.Index.AddAggregates(ctx, amendments, func(batch *persistence.Batch) {
		if scorers.Queue(batch); done == len(b.left) {
			f.Delete(batch, w.ID)
		} else {
			f.Put(batch, w.ID)
		}
	})
	if err == nil {
		b.inHand, b.left = f, b.left[done:]
		scorers.Wake()
	}
	return err
}

// list finds the traces that are left. It first lets the indexer finish what it may
// be scoring without the new rule; all that it takes after that, it scores with it.
func (b *backfiller) list(ctx context.Context, f detections.Backfill) error {
	if err := b.w.AwaitIndex(ctx); err != nil {
		return err
	}
	view, err := b.w.Index.View(ctx, b.w.Cutoff())
	if err != nil {
		return err
	}
	defer view.Close()
	ids, err := view.Traces(ctx, index.Filter{Bounds: []index.Bound{index.StartsIn(f.RequestedAt.Add(-detections.BackfillPeriod), wire.Latest)}})
	ids = slices.DeleteFunc(ids, func(id trace.ID) bool { return bytes.Compare(id[:], f.Cursor[:]) <= 0 })
	slices.SortFunc(ids, func(x, y trace.ID) int { return bytes.Compare(x[:], y[:]) })
	b.inHand, b.left = detections.Backfill{}, ids
	return err
}

func (b *backfiller) score(ctx context.Context, panel *scoring.CompiledDetections) (amendments []index.AggregateUpdate, scorers scoring.Scorers, done int, err error) {
	view, err := b.w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return nil, nil, 0, err
	}
	defer view.Close()
	var mu sync.Mutex
	done, err = b.w.ScanTraces(ctx, view.Snapshot, b.left, math.MaxInt, time.Now().Add(stepLength), func() workspace.Visitor {
		scorer := panel.Scorer(b.w, view)
		scorers = append(scorers, scorer)
		naps, woke := len(scorers) == 1, time.Now()
		return func(_ int, t *workspace.Trace) error {
			if naps && time.Since(woke) > stint {
				time.Sleep(nap)
				woke = time.Now()
			}
			tallies, err := scorer.Detect(ctx, t)
			if len(tallies) > 0 {
				mu.Lock()
				defer mu.Unlock()
				amendments = append(amendments, index.AggregateUpdate{Trace: t.ID, Updated: t.Head.Last, Aggregates: tallies})
			}
			return err
		}
	})
	return amendments, scorers, done, err
}
