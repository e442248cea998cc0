package salvage

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/fixes"
)

// repairRecords makes placeholders for what a project's detections and fixes refer to and
// have lost. Without its group a detection can be neither changed nor deleted, and
// without one version no list of fixes can be read.
func repairRecords(ctx context.Context, store *persistence.Store, project directory.Project) error {
	snapshot, err := detections.Open(store, project.ID, project.CreatedAt).Current(ctx)
	if err != nil {
		return err
	}
	return store.Update(ctx, project.ID.Slot().Shard(), func(b *persistence.Batch) error {
		for _, d := range snapshot.Detections {
			if _, lost := snapshot.Group(d.Group); lost != nil {
				b.Put(persistence.Groups.Key(project.ID, d.Group[:]), detections.Group{ID: d.Group, Name: placeholderName(d.Group), CreatedAt: d.CreatedAt})
			}
		}
		return fixes.OpenStore(store, project.ID).Repair(b)
	})
}
