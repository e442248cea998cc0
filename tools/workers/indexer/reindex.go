package indexer

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// A batch of the reindexer is small, because a read that waits for the indexer waits for it too.
const (
	reindexTraces = 1024
	reindexTokens = 400_000
)

// reindexer rebuilds the segments that an earlier version of the code derived.
type reindexer struct {
	w       *workspace.Workspace
	started bool // The log has said that reindexing is under way.
}

// step has the indexer derive one batch of the traces of outdated segments again. The
// indexer moves each to a new segment in one commit, so a trace can be found throughout,
// and the outdated segments themselves say what is left to do after a crash.
func (r *reindexer) step(ctx context.Context) (next time.Time, err error) {
	w := r.w
	manifest, err := w.ReadManifest(ctx) // It is read first, so that an idle project need not load its index.
	if err != nil {
		return next, err
	}
	if !manifest.Outdated() {
		if r.started {
			r.started = false
			w.Log.Info("finished reindexing", "project", w.ID)
		}
		return next, nil
	}
	if refusal := w.CheckDiskSpace(0); refusal != nil {
		return time.Now().Add(diskFullRetry), nil //nolint:nilerr // Waiting for disk space is no failure.
	}
	view, err := w.Index.View(ctx, w.Cutoff())
	if err != nil {
		return next, err
	}
	ids := view.OutdatedTraces(reindexTraces, reindexTokens)
	if !r.started {
		r.started = true
		w.Log.Info("reindexing traces that an earlier release indexed", "project", w.ID, "traces", view.OutdatedCount())
	}
	view.Close()
	if len(ids) == 0 {
		return next, nil // The rest have expired, and retention deletes them.
	}
	requests := make([]spans.Annotation, len(ids))
	for n, id := range ids {
		requests[n].Trace = id
	}
	if _, err = w.Spans.Annotate(ctx, requests, wire.Earliest); err != nil {
		return next, err
	}
	return time.Now(), w.AwaitIndex(ctx)
}
