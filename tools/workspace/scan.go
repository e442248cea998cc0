package workspace

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
)

// timeSlice is about how long a survey keeps a turn, and so how long another
// tenant's call may wait for it.
const timeSlice = 2 * time.Millisecond

// Visitor is called with one trace after another. n is the trace's place in the list.
type Visitor func(n int, t *Trace) error

// ScanTraces reads many traces on up to hands processors, in short turns. Each hand has
// a visitor of its own, and all of those are made before any is called. A trace
// that is no longer stored, or is damaged, is skipped.
//
// No trace is begun after the deadline, unless that is zero. Survey returns how
// many it has done: they are the first of the list.
func (w *Workspace) ScanTraces(ctx context.Context, snapshot *persistence.Snapshot, ids []trace.ID, hands int, deadline time.Time, newVisitor func() Visitor) (done int, err error) {
	visitors := make([]Visitor, max(1, min(hands, runtime.GOMAXPROCS(0), len(ids))))
	for hand := range visitors {
		visitors[hand] = newVisitor()
	}
	var next atomic.Int64
	more := func() bool { return int(next.Load()) < len(ids) && (deadline.IsZero() || time.Now().Before(deadline)) }
	group, ctx := errgroup.WithContext(ctx)
	turn := func(r persistence.Reader, visit Visitor) error {
		for end := time.Now().Add(timeSlice); more() && time.Now().Before(end); {
			n := int(next.Add(1)) - 1
			if n >= len(ids) {
				break
			}
			if err := w.visit(ctx, r, n, ids[n], visit); err != nil {
				return err
			}
		}
		return nil
	}
	for _, visit := range visitors {
		group.Go(func() (err error) {
			cursor := snapshot.Cursor()
			defer cursor.Close()
			for err == nil && more() {
				err = w.RunFair(ctx, func() error { return turn(cursor, visit) })
			}
			return err
		})
	}
	err = group.Wait()
	return min(int(next.Load()), len(ids)), err
}

// TraceError ends a survey at a trace that will fail in the same way each time: it
// caused a panic, or a record of it that the visitor read is damaged.
type TraceError struct {
	Index int // The trace's place in the list.
	Cause error
}

func (e *TraceError) Error() string { return e.Cause.Error() }
func (e *TraceError) Unwrap() error { return e.Cause }

func (w *Workspace) visit(ctx context.Context, r persistence.Reader, n int, id trace.ID, visit Visitor) (err error) {
	var panicked error
	defer func() {
		if panicked != nil {
			err = &TraceError{n, fmt.Errorf("trace %s: %w", id, panicked)}
		}
	}()
	defer fault.RecoverTo(&panicked)
	t, err := w.LoadSkippingCorrupt(ctx, r, id)
	if t == nil {
		return err
	}
	defer t.Release()
	if err = visit(n, t); errors.Is(err, persistence.ErrDamaged) {
		return &TraceError{n, err}
	}
	return err
}

// LoadSkippingCorrupt is Stored for work that must go on without a damaged trace. It logs that
// one, and returns nil.
func (w *Workspace) LoadSkippingCorrupt(ctx context.Context, r persistence.Reader, id trace.ID) (*Trace, error) {
	t, err := w.LoadUncached(ctx, r, id)
	if errors.Is(err, persistence.ErrDamaged) {
		w.Log.Error("passing over a damaged trace", "project", w.ID, "trace", id, "error", err)
		return nil, nil
	}
	return t, err
}
