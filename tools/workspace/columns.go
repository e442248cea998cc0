package workspace

import (
	"context"
	"time"
)

// reindexPoll is how often a read looks whether reindexing has ended.
const reindexPoll = 50 * time.Millisecond

// ColumnView is View for a read that needs the columns of the current version. It also waits
// for outdated segments to be rebuilt, within the same time limit, and the view is not
// Complete while any remain.
func (w *Workspace) ColumnView(ctx context.Context) (View, error) {
	deadline := time.Now().Add(maxIndexWait)
	view, err := w.View(ctx)
	for err == nil && view.OutdatedCount() > 0 {
		if time.Now().After(deadline) {
			view.Complete = false
			break
		}
		view.Close()
		select {
		case <-ctx.Done():
			return View{}, ctx.Err()
		case <-time.After(reindexPoll):
		}
		view.View, err = w.Index.View(ctx, w.Cutoff())
	}
	return view, err
}
