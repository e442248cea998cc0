// Package query selects rows of traces or spans from the index, and reads their fields as
// columns. Aggregates, explanations, exports and a search's conditions all run on it. It imports
// its packages field, condition and concealed, detect/scoring, workspace, persistence and protocol.
package query

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// maxMargin is the most time that a query leaves before its call's deadline.
const maxMargin = 500 * time.Millisecond

// Reader runs queries on one consistent view of a project. It is safe for concurrent use.
type Reader struct {
	workspace  *workspace.Workspace
	view       workspace.View
	ownsView   bool
	detections *detections.Snapshot
	// margin is how long before the call's deadline a query stops. At the deadline itself the
	// session answers, with an error that cannot say how to narrow the query.
	margin time.Duration

	// These read and compile the project's changes on first use.
	changes     func() ([]*changes.Change, error)
	changeTests func() ([]changeTest, error)

	incomplete atomic.Bool

	mu   sync.Mutex
	keys map[string]keyStatus // By the name of each keyed field that has been looked for.
	// detectionWarning is about the first name in a condition that is no detection's.
	detectionWarning string
}

// Open returns a Reader of the project's data, once the index has caught up or a few seconds
// have passed. It must be closed.
func Open(ctx context.Context, w *workspace.Workspace) (*Reader, error) {
	view, err := w.ColumnView(ctx)
	if err != nil {
		return nil, err
	}
	r, err := On(ctx, w, view)
	if err != nil {
		view.Close()
		return nil, err
	}
	r.ownsView = true
	return r, nil
}

// On returns a Reader of a view that the caller holds, and closes afterwards.
func On(ctx context.Context, w *workspace.Workspace, view workspace.View) (*Reader, error) {
	configured, err := w.Detections.Current(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{workspace: w, view: view, detections: configured, keys: map[string]keyStatus{}}
	r.changes, r.changeTests = sync.OnceValues(r.readChanges), sync.OnceValues(r.compileChanges)
	if deadline, ok := ctx.Deadline(); ok {
		r.margin = min(maxMargin, time.Until(deadline)/10)
	}
	return r, nil
}

// Close releases the view, if Open made it.
func (r *Reader) Close() {
	if r.ownsView {
		r.view.Close()
	}
}

// View returns the data that the Reader sees. It is valid until Close.
func (r *Reader) View() workspace.View { return r.view }

// StoredColumn returns a field's column in one part of the view, as Batch.StoredColumn does, for a
// caller that selects its own rows. Call it inside RunFair.
func (r *Reader) StoredColumn(ctx context.Context, part *index.Part, f *field.Field) (*column.Column, error) {
	return (&segmentSource{ctx: ctx, reader: r, part: part}).stored(f)
}

// Detections returns the project's detections as the Reader sees them.
func (r *Reader) Detections() *detections.Snapshot { return r.detections }

// Complete reports whether the answers so far cover every acknowledged write. They do not if the
// index lags, or if a query needed columns of a segment that has yet to be rebuilt.
func (r *Reader) Complete() bool { return r.view.Complete && !r.incomplete.Load() }

var errTimeout = fault.New(fault.Timeout, "The query ran out of time. Narrow it with a shorter time window, or with conditions on short fields "+
	"such as workflow_name or tool_name. Inputs, outputs and other long text are read from every trace that the other conditions leave.")

// withTimeLimit runs work until shortly before ctx's deadline, and explains a timeout.
func (r *Reader) withTimeLimit(ctx context.Context, work func(context.Context) error) error {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-r.margin))
		defer cancel()
	}
	err := work(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w (%w)", errTimeout, err) // The cause tells a breaker whether the query ever ran.
	}
	return err
}
