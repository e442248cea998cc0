package workspace

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// maxIndexWait is the longest that a read waits for the indexer.
	maxIndexWait = 3 * time.Second
	// QuietPeriod is how long a trace that is growing, or has no root, waits for more spans.
	QuietPeriod = time.Minute
)

// Cutoff returns the time before which a trace's last arrival makes it expired.
func (w *Workspace) Cutoff() wire.Time { return w.services.Directory.Cutoff(w.ID) }

// Read calls use with a snapshot of the project's keys, without waiting for the index.
func (w *Workspace) Read(ctx context.Context, use func(persistence.Reader) error) error {
	return w.store.Read(ctx, use)
}

// AwaitIndex waits, however long it takes, until the index has every write that
// was acknowledged before the call.
func (w *Workspace) AwaitIndex(ctx context.Context) error {
	_, err := w.Spans.Backlog.CatchUp(ctx, math.MaxInt64)
	return err
}

// View is the project's data with every write that was acknowledged before it,
// unless Complete is false. It must be closed.
type View struct {
	*index.View
	Complete bool
}

// View waits for the indexer, and returns the data as it then is.
func (w *Workspace) View(ctx context.Context) (View, error) {
	complete, err := w.Spans.Backlog.CatchUp(ctx, maxIndexWait)
	if err != nil {
		return View{}, err
	}
	view, err := w.Index.View(ctx, w.Cutoff())
	return View{view, complete}, err
}

// Trace is a stored trace, decoded and assembled. It may be shared, so it must not be
// changed, and it must be released.
type Trace struct {
	*trace.Trace
	Head spans.Header

	shared *cacheEntry // Nil for a small trace, and after Release.
}

// Release gives back the memory that a large trace counts for. Whoever loads a trace must
// call it, or readers of other large traces may wait forever. It does nothing on a nil
// Trace, or when called again.
func (t *Trace) Release() {
	if t != nil && t.shared != nil {
		t.shared.release()
		t.shared = nil
	}
}

// QuietAt returns the time from which no more spans are expected, unless one arrives first.
func (t *Trace) QuietAt() time.Time { return t.Head.Last.Go().Add(QuietPeriod) }

// IsFinal reports whether the trace is no longer in progress.
func (t *Trace) IsFinal() bool { return t.FinalAt().IsZero() }

// FinalAt returns when the trace stops being in progress, or the zero time if it already
// has.
func (t *Trace) FinalAt() time.Time {
	if at := t.QuietAt(); !t.Ended && time.Now().Before(at) {
		return at
	}
	return time.Time{}
}

// LoadTrace reads a trace for a user, and caches it if it is large. It returns nil if
// there is none, it has expired, or no span of it has arrived yet. The caller must release
// it.
func (w *Workspace) LoadTrace(ctx context.Context, r persistence.Reader, id trace.ID) (*Trace, error) {
	return w.load(ctx, r, id, w.Cutoff(), true)
}

// LoadUncached reads a trace for a pass over many: it ignores retention, and adds
// no trace to the cache. It returns nil if there is none. The caller must release it.
func (w *Workspace) LoadUncached(ctx context.Context, r persistence.Reader, id trace.ID) (*Trace, error) {
	return w.load(ctx, r, id, wire.Earliest, false)
}

// LoadSkippingCorrupt reads a trace as LoadUncached does, for work that must go on without
// a damaged trace. It logs such a trace, and returns nil.
func (w *Workspace) LoadSkippingCorrupt(ctx context.Context, r persistence.Reader, id trace.ID) (*Trace, error) {
	t, err := w.LoadUncached(ctx, r, id)
	if errors.Is(err, persistence.ErrDamaged) {
		w.Log.Error("passing over a damaged trace", "project", w.ID, "trace", id, "error", err)
		return nil, nil
	}
	return t, err
}

// load reads a trace unless it was last updated before cutoff. With keep, a large one
// stays in the cache after it is released. A growing one always does.
func (w *Workspace) load(ctx context.Context, r persistence.Reader, id trace.ID, cutoff wire.Time, keep bool) (*Trace, error) {
	head, err := spans.ReadHeader(r, w.ID, id)
	if err != nil || !head.Exists() || head.Last < cutoff {
		return nil, err
	}
	key, size := revision{w.ID, id, head.Last}, head.Size
	var growing *growingTrace
	if size >= MinGrowingBytes && growingSize(head) <= maxGrowingSize {
		growing = w.services.cache.growingTrace(key)
	}
	if growing != nil {
		size, keep = growingSize(head), true
	}
	decode := func() (*trace.Trace, error) {
		if growing != nil {
			return growing.assemble(ctx, w, r, id, head)
		}
		records, err := spans.ReadRecords(ctx, r, w.ID, id, head)
		if err != nil {
			return nil, err
		}
		return trace.Assemble(id, records, w.services.Prices), nil
	}
	t := &Trace{Head: head}
	if size < minCachedBytes && growing == nil {
		t.Trace, err = decode()
	} else {
		if t.shared, err = w.services.cache.acquire(ctx, key, size, w.Yield, decode); err == nil {
			t.Trace = t.shared.decoded
		}
	}
	if err != nil || len(t.Spans) == 0 {
		t.Release()
		return nil, err
	}
	if t.shared != nil && keep {
		w.services.cache.keep(t.shared, growing)
	}
	return t, nil
}
