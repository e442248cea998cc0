// Package indexer has the workers that keep a project's index up to date: they index and
// score new traces, merge segments, rebuild outdated ones and fetch embeddings. It imports
// scoring, the workspace, guard, the embedders, persistence and protocol.
package indexer

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/workspace"
)

// A step takes a batch of the backlog for each processor.
const (
	batchTraces = 2048
	batchBytes  = 16 << 20
	// minSegmentTraces keeps a short backlog from being cut into tiny segments.
	minSegmentTraces = 128
	// failedTraceRetry is how long a trace that cannot be derived waits for another try. A
	// restart, as with a release that mends the cause, tries it at once.
	failedTraceRetry = time.Hour
	// diskFullRetry is how long optional work waits while the disk is down to its reserve.
	diskFullRetry = 10 * time.Second
	// lazyMergeBacklog is how many traces must be waiting for the indexer for ingest to count as heavy.
	lazyMergeBacklog = 128
	// lazyMergeRetry is how soon the merger looks again for the merges that it put off.
	lazyMergeRetry = 200 * time.Millisecond
	// reclaimDelay is how long the index must be unchanged before merged segments' space is freed.
	reclaimDelay = time.Second
)

// Workers returns the project's indexer, merger, reindexer and embedder.
func Workers(w *workspace.Workspace) []workspace.Worker {
	merger := &merger{w: w}
	return []workspace.Worker{
		{Name: workspace.Indexer, Step: (&indexer{w: w, merger: merger, growing: growingTraces{}}).step},
		{Name: workspace.Merger, Step: merger.step},
		{Name: workspace.Reindexer, Step: (&reindexer{w: w}).step},
		{Name: workspace.Embedder, Step: (&embedder{w: w, batch: embedBatch}).step},
	}
}

// indexer holds the worker's state between steps.
type indexer struct {
	w       *workspace.Workspace
	merger  *merger
	growing growingTraces
}

// step indexes the traces that are due, and takes them off the queue in the same commit.
func (x *indexer) step(ctx context.Context) (next time.Time, err error) {
	w := x.w
	backlog, batches := w.Spans.Backlog, runtime.GOMAXPROCS(0)
	tasks, next, err := backlog.Take(ctx, batches*batchTraces, batches*batchBytes)
	if len(tasks) == 0 {
		return next, err
	}
	committed := false
	defer func() { backlog.Finish(committed) }()

	ids, size := make([]trace.ID, len(tasks)), 0
	for n, task := range tasks {
		ids[n], size = task.Trace, size+task.Size()
	}
	release, err := w.ReserveBuildMemory(ctx, size)
	if err != nil {
		return next, err
	}
	defer release()
	segments, scorers, err := x.deriveSkippingFailures(ctx, tasks, ids)
	if err != nil {
		return next, err
	}
	changed := changedWorkflows(segments, len(ids))
	err = w.Index.Replace(ctx, ids, segments, func(b *persistence.Batch) {
		backlog.DeleteQueueKeys(b, tasks)
		scorers.QueueFollowUpWork(b)
		changed.Enqueue(b, w.ID)
	})
	if err != nil {
		return next, err
	}
	committed = true
	scorers.Wake()
	w.Wake(workspace.ChangeDetector)
	w.Wake(workspace.Monitor)
	x.merger.wake()
	if !w.Index.Embedded(w.Embedder.Space()) {
		w.Wake(workspace.Embedder)
	}
	return time.Now(), nil
}

// changedWorkflows returns the change detector's work after some traces were indexed as the segments.
// A trace that is in none of them was removed, and its workflow is not known.
func changedWorkflows(segments []*index.PendingSegment, traces int) changes.Backlog {
	workflows := map[string]bool{}
	for _, segment := range segments {
		rows := segment.Columns()
		for _, ordinal := range rows.Workflow {
			workflows[rows.Names[ordinal]] = true
		}
		traces -= len(rows.Workflow)
	}
	backlog := changes.Backlog{}
	for workflow := range workflows {
		backlog.Add(workflow)
	}
	if traces > 0 {
		backlog.Add(changes.AllWorkflows)
	}
	return backlog
}

// deriveSkippingFailures runs deriveAll, and leaves out of the index each trace that makes
// it fail. It goes on from each side of such a trace, so that many cost no more than one.
func (x *indexer) deriveSkippingFailures(ctx context.Context, tasks []*spans.Task, ids []trace.ID) ([]*index.PendingSegment, scoring.Scorers, error) {
	segments, scorers, err := x.deriveAll(ctx, tasks, ids)
	failure, isTraceError := errors.AsType[*workspace.TraceError](err)
	if !isTraceError {
		return segments, scorers, err
	}
	n := failure.Index
	x.w.Log.Error("leaving a trace out of the index", "project", x.w.ID, "trace", ids[n], "error", err)
	tasks[n].RerunAt = time.Now().Add(failedTraceRetry)
	if segments, scorers, err = x.deriveSkippingFailures(ctx, tasks[:n], ids[:n]); err != nil {
		return nil, nil, err
	}
	laterSegments, laterScorers, err := x.deriveSkippingFailures(ctx, tasks[n+1:], ids[n+1:])
	return append(segments, laterSegments...), append(scorers, laterScorers...), err
}

// deriveAll reads and scores the traces, and builds a segment on each processor that it
// uses, and one for each growing trace.
func (x *indexer) deriveAll(ctx context.Context, tasks []*spans.Task, ids []trace.ID) (segments []*index.PendingSegment, scorers scoring.Scorers, err error) {
	w := x.w
	compiled, err := scoring.CompileAll(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	view, err := w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return nil, nil, err
	}
	defer view.Close()
	var derivers []*deriver
	growing := x.growing.take(ids)
	_, err = w.ScanTraces(ctx, view.Snapshot, ids, len(ids)/minSegmentTraces, time.Time{}, func() workspace.Visitor {
		d, scorer := new(deriver), compiled.Scorer(w, view)
		derivers, scorers = append(derivers, d), append(scorers, scorer)
		return func(n int, t *workspace.Trace) error {
			tasks[n].RerunAt = t.FinalAt()
			findings, err := scorer.Score(ctx, t)
			if err != nil {
				return err
			}
			scores, err := w.Scores(view.Snapshot, t)
			if err != nil {
				return err
			}
			vector, err := vectorOf(w, view.Snapshot, t)
			if err != nil {
				return err
			}
			if growing[n].extend(w, view, t) {
				tasks[n].RerunAt = t.QuietAt() // It is then stored whole.
				growing[n].buildSegment(w, t, scores, vector, findings)
			} else {
				d.addContent(t.Trace, scores)
				d.endDocument(t, vector, findings)
			}
			return nil
		}
	})
	if err != nil {
		return nil, scorers, err
	}
	segments = x.growing.putBack(ids, growing)
	finished, err := finishSegments(ctx, w, derivers)
	return append(segments, finished...), scorers, err
}

// finishSegments encodes the derivers' segments in parallel, and returns those that have documents.
func finishSegments(ctx context.Context, w *workspace.Workspace, derivers []*deriver) ([]*index.PendingSegment, error) {
	segments := make([]*index.PendingSegment, len(derivers))
	var group errgroup.Group
	for n, d := range derivers {
		group.Go(func() (err error) {
			defer fault.RecoverTo(&err)
			return w.RunFair(ctx, func() error {
				segments[n] = d.builder.Finish(w.Embedder.Space().Embedder)
				return nil
			})
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(segments, func(s *index.PendingSegment) bool { return s == nil }), err
}

// merger merges segments apart from the indexer, so that no read waits for a merge.
type merger struct {
	w *workspace.Workspace
	// pending is set when there may be segments to merge. Until then the index is not loaded,
	// which a project that only answers whoami never needs.
	pending atomic.Bool
	// lastBusy is when a step last found pending set.
	lastBusy time.Time
}

func (m *merger) wake() {
	m.pending.Store(true)
	m.w.Wake(workspace.Merger)
}

// step does one merge, if any is due. It merges lazily during heavy ingest. Once no merge is
// left, it frees the space of the segments that were merged.
func (m *merger) step(ctx context.Context) (next time.Time, err error) {
	if !m.pending.Swap(false) {
		return m.reclaimIfIdle(ctx)
	}
	policy := index.MergeEagerly
	if _, unindexed := m.w.Spans.Backlog.Lag(); unindexed >= lazyMergeBacklog {
		policy = index.MergeLazily
	}
	worked, err := m.w.MergeSegments(ctx, policy)
	m.lastBusy = time.Now()
	if errors.Is(err, persistence.ErrNoSpace) {
		m.pending.Store(true)
		return time.Now().Add(diskFullRetry), nil
	}
	if worked || err != nil {
		m.pending.Store(true)
		return time.Now(), err
	}
	if policy == index.MergeLazily {
		m.pending.Store(true)
		return time.Now().Add(lazyMergeRetry), nil
	}
	return m.reclaimIfIdle(ctx)
}

// reclaimIfIdle frees the space of merged segments if it is time to, or returns when it will be.
func (m *merger) reclaimIfIdle(ctx context.Context) (next time.Time, err error) {
	if !m.w.Index.CanReclaim() {
		return next, nil
	}
	if due := m.lastBusy.Add(reclaimDelay); time.Now().Before(due) {
		return due, nil
	}
	return next, m.w.Index.Reclaim(ctx)
}
