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

// TimeSlice is about how long a scan holds a scheduler slot, and so how long another
// tenant's call may wait for it.
const TimeSlice = 2 * time.Millisecond

// Visitor is called with one trace after another. n is the trace's index in the list. The
// trace is released when it returns.
type Visitor func(n int, t *Trace) error

// ScanTraces reads many traces on up to parallelism goroutines, in short slices under the
// fair scheduler. Each goroutine has its own visitor, and all of those are made before any
// is called. A trace that is no longer stored, or is damaged, is skipped.
//
// No trace is begun after the deadline, unless that is zero. ScanTraces returns how many
// it has done: they are the first of the list.
func (w *Workspace) ScanTraces(ctx context.Context, snapshot *persistence.Snapshot, ids []trace.ID, parallelism int, deadline time.Time, newVisitor func() Visitor) (done int, err error) {
	visitors := make([]Visitor, max(1, min(parallelism, runtime.GOMAXPROCS(0), len(ids))))
	for n := range visitors {
		visitors[n] = newVisitor()
	}
	var next atomic.Int64
	more := func() bool { return int(next.Load()) < len(ids) && (deadline.IsZero() || time.Now().Before(deadline)) }
	group, ctx := errgroup.WithContext(ctx)
	scanSlice := func(r persistence.Reader, visit Visitor) error {
		for end := time.Now().Add(TimeSlice); more() && time.Now().Before(end); {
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
				err = w.RunFair(ctx, func() error { return scanSlice(cursor, visit) })
			}
			return err
		})
	}
	err = group.Wait()
	return min(int(next.Load()), len(ids)), err
}

// TraceError ends a scan at a trace that will fail in the same way each time: it
// caused a panic, or a record of it that the visitor read is damaged.
type TraceError struct {
	Index int // The trace's index in the list.
	Cause error
}

func (e *TraceError) Error() string { return e.Cause.Error() }
func (e *TraceError) Unwrap() error { return e.Cause }

// visit loads one trace and calls the visitor. It turns a panic or a damaged record into a
// TraceError.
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
