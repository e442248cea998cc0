package workspace

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
)

// exportEntryLasts is how long an export's entry in the audit log covers the same actor's further requests.
const exportEntryLasts = time.Hour

// recentExports has the time of each actor's latest export in the audit log.
type recentExports struct {
	mu       sync.Mutex
	recorded map[audit.Actor]time.Time
}

// RecordExport is called before each request of an export is served. It adds an entry to the audit
// log if the request begins an export. It also does so if the actor has no recent entry, since a
// client could ask for pages without beginning.
func (w *Workspace) RecordExport(ctx context.Context, draft audit.Entry, format string, begins bool) error {
	recent := &w.exports
	recent.mu.Lock()
	defer recent.mu.Unlock()
	maps.DeleteFunc(recent.recorded, func(_ audit.Actor, at time.Time) bool { return time.Since(at) > exportEntryLasts })
	if _, covered := recent.recorded[draft.Actor]; covered && !begins {
		return nil
	}
	err := w.Update(ctx, func(b *persistence.Batch) error {
		audit.Record(audit.Begin(ctx, draft), b, audit.Subject{Target: w.ID.String(), TargetName: format})
		return nil
	})
	if err == nil {
		recent.recorded[draft.Actor] = time.Now()
	}
	return err
}
