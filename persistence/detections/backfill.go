package detections

import (
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// BackfillPeriod is how far back a new rule is applied.
const BackfillPeriod = 14 * 24 * time.Hour

// Backfill is the progress of applying a detection to the traces that were stored before it.
// It is stored until the backfill has completed, and after it is queued only the worker
// writes it.
type Backfill struct {
	Detection   ident.ID  `json:"detection"`
	RequestedAt wire.Time `json:"asked"`
	// Cursor is the last trace done. They are done in order of id.
	Cursor   [16]byte `json:"cursor"`
	Progress float64  `json:"progress"`
	// Failures counts the steps in a row that have failed.
	Failures int `json:"failures,omitzero"`
}

// Failed reports whether the backfill has failed so many times in a row that it shows
// as failed. It is still retried, after the others.
func (f Backfill) Failed() bool {
	const maxFailures = 5
	return f.Failures >= maxFailures
}

// backfillKey returns the key of a backfill. It starts with the time, so that backfills are
// done in the order requested. Stored times keep milliseconds only.
func backfillKey(project, detection ident.ID, requestedAt wire.Time) persistence.Key {
	return persistence.Backfills.Key(project, persistence.Number(uint64(requestedAt.Go().UnixMilli())), detection[:])
}

// Put stores the progress.
func (f Backfill) Put(b *persistence.Batch, project ident.ID) {
	b.Put(backfillKey(project, f.Detection, f.RequestedAt), f)
}

// Delete marks the backfill as completed.
func (f Backfill) Delete(b *persistence.Batch, project ident.ID) {
	b.Delete(backfillKey(project, f.Detection, f.RequestedAt))
}

// BackfillOf returns a detection's latest backfill, unless it has completed.
func BackfillOf(r persistence.Reader, project ident.ID, d *Detection) (f Backfill, unfinished bool, err error) {
	return persistence.Load[Backfill](r, backfillKey(project, d.ID, d.Backfill))
}

// Backfills returns the project's unfinished backfills, oldest first.
func Backfills(r persistence.Reader, project ident.ID) ([]Backfill, error) {
	return persistence.LoadAll[Backfill](r, persistence.Backfills.Key(project))
}
