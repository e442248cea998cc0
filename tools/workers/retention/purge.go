package retention

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
)

const (
	// purgeDelay is how long a removal waits for others, so that files are rewritten once for all.
	purgeDelay = 10 * time.Second
	// longestBackoff limits the wait after a purge that found no space on the disk.
	longestBackoff = time.Minute
)

// purgeIfDue takes the oldest removals off the disk if it is time to, and returns when
// to call it again: never, if the time is zero.
func (k *worker) purgeIfDue(ctx context.Context) (time.Time, error) {
	if until, waiting := k.diskFull.Waiting(); waiting {
		return until, nil
	}
	var removals spans.Removals
	err := k.w.Read(ctx, func(r persistence.Reader) (err error) {
		removals, err = spans.ReadRemovals(r, k.w.ID)
		return err
	})
	if err != nil || len(removals.Times) == 0 {
		return time.Time{}, err
	}
	if due := removals.Times[0].Go().Add(purgeDelay); time.Now().Before(due) {
		return due, nil
	}
	if err = k.purge(ctx, removals); !errors.Is(err, persistence.ErrNoSpace) {
		k.diskFull.Reset()
		return time.Now(), err
	}
	if !k.diskFull.Failing() {
		k.w.Log.Warn("deleted traces are waiting for disk space to be purged", "project", k.w.ID)
	}
	return k.diskFull.Fail(time.Second, longestBackoff), nil
}

// purge takes removed traces out of the store's files and the index's segments. The
// steps that free space come first, and one that lacks space does not stop the next.
func (k *worker) purge(ctx context.Context, removals spans.Removals) error {
	w := k.w
	if err := w.AwaitIndex(ctx); err != nil {
		return err
	}
	sweepErr := w.Spans.SweepDictionaries(ctx, removals.Ranges)
	recordsErr := w.PurgeRanges(ctx, removals.Ranges...)
	segmentsErr := k.rewriteSegments(ctx, removals)
	if err := cmp.Or(sweepErr, recordsErr, segmentsErr, k.purgeDerived(ctx, removals)); err != nil {
		return err
	}
	return w.Spans.FinishRemovals(ctx, removals.Times...)
}

// rewriteSegments replaces each segment that holds a removed trace. An old segment
// leaves the disk before the next is rewritten, so only one is ever stored twice.
func (k *worker) rewriteSegments(ctx context.Context, removals spans.Removals) error {
	for {
		var deleted []persistence.Range
		err := k.w.RunFair(ctx, func() (err error) {
			deleted, err = k.w.Index.Purge(ctx, removals.Covers)
			return err
		})
		if err != nil || deleted == nil {
			return err
		}
		if err := k.purgeOnAllReplicas(ctx, deleted); err != nil {
			return err
		}
	}
}

// purgeDerived purges what removal records do not list: the segments that were deleted
// earlier, the indexer's queue, and the old versions of records about traces.
func (k *worker) purgeDerived(ctx context.Context, removals spans.Removals) error {
	manifest, err := k.w.ReadManifest(ctx)
	if err != nil {
		return err
	}
	project := k.w.ID
	ranges := append(persistence.TraceReferenceRanges(project), removals.QueueRange(project))
	ranges = append(ranges, manifest.DeletedRanges(project)...)
	return k.purgeOnAllReplicas(ctx, ranges)
}

// purgeOnAllReplicas purges ranges here, and then has the shard's followers do so.
func (k *worker) purgeOnAllReplicas(ctx context.Context, ranges []persistence.Range) error {
	if err := k.w.PurgeRanges(ctx, ranges...); err != nil {
		return err
	}
	return k.w.Spans.ReplicatePurge(ctx, ranges)
}
