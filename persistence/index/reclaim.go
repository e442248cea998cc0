package index

import (
	"context"
	"errors"

	"github.com/callboard/callboard/persistence"
)

// minReclaimBytes is how much must have been merged away for Reclaim to be worth a flush.
const minReclaimBytes = 1 << 20

// CanReclaim reports whether enough segments have been merged away to call Reclaim.
func (x *Index) CanReclaim() bool { return x.mergedBytes.Load() >= minReclaimBytes }

// Reclaim frees the disk space of the segments that have been merged away. Call it when writes
// have paused, since Pebble compacts only as more are made. It does nothing on a full disk.
func (x *Index) Reclaim(ctx context.Context) error {
	x.mergedBytes.Store(0)
	x.writeMu.Lock()
	deleted := x.manifest.DeletedRanges(x.project)
	x.writeMu.Unlock()
	err := x.store.CompactRanges(ctx, deleted...)
	if errors.Is(err, persistence.ErrNoSpace) {
		return nil
	}
	return err
}
