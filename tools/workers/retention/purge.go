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
	// longestBackoff limits the wait after a purge that found no room on the disk.
	longestBackoff = time.Minute
)

// purgeIfDue takes the oldest removals off the disk if it is time to, and returns when
// to call it again: never, if the time is zero.
func (j *worker) purgeIfDue(ctx context.Context) (time.Time, error) {
	if until, waiting := j.diskFull.Waiting(); waiting {
		return until, nil
	}
	var removals spans.Removals
	err := j.w.Read(ctx, func(r persistence.Reader) (err error) {
		removals, err = spans.ReadRemovals(r, j.w.ID)
		return err
	})
	if err != nil || len(removals.Times) == 0 {
		return time.Time{}, err
	}
	if due := removals.Times[0].Go().Add(purgeDelay); time.Now().Before(due) {
		return due, nil
	}
	if err = j.purge(ctx, removals); !errors.Is(err, persistence.ErrNoSpace) {
		j.diskFull.Reset()
		return time.Now(), err
	}
	if !j.diskFull.Failing() {
		j.w.Log.Warn("deleted traces are waiting for disk space to be purged", "project", j.w.ID)
	}
	return j.diskFull.Fail(time.Second, longestBackoff), nil
}

// purge takes removed traces out of the store's files and the index's segments. The
// steps that free room come first, and one that lacks room does not stop the next.
func (j *worker) purge(ctx context.Context, removals spans.Removals) error {
	w := j.w
	if err := w.AwaitIndex(ctx); err != nil {
		return err
	}
	recordsErr := w.PurgeRanges(ctx, removals.Ranges...)
	segmentsErr := j.rewriteSegments(ctx, removals)
	if err := cmp.Or(recordsErr, segmentsErr, j.purgeDerived(ctx, removals)); err != nil {
		return err
	}
	return w.Spans.FinishRemovals(ctx, removals.Times...)
}

// rewriteSegments replaces each segment that holds a removed trace. An old segment
// leaves the disk before the next is rewritten, so only one is ever stored twice.
func (j *worker) rewriteSegments(ctx context.Context, removals spans.Removals) error {
	for {
		var deleted []persistence.Range
		err := j.w.RunFair(ctx, func() (err error) {
			deleted, err = j.w.Index.Purge(ctx, removals.Covers)
			return err
		})
		if err != nil || deleted == nil {
			return err
		}
		if err := j.purgeOnAllReplicas(ctx, deleted); err != nil {
			return err
		}
	}
}

// purgeDerived purges what removal records do not list: the segments that were deleted
// earlier, the indexer's queue, and the old versions of records about traces.
func (j *worker) purgeDerived(ctx context.Context, removals spans.Removals) error {
	manifest, err := j.w.ReadManifest(ctx)
	if err != nil {
		return err
	}
	project := j.w.ID
	ranges := append(persistence.TraceReferenceRanges(project), removals.QueueRange(project))
	ranges = append(ranges, manifest.DeletedRanges(project)...)
	return j.purgeOnAllReplicas(ctx, ranges)
}

// purgeOnAllReplicas purges ranges here, and then has the shard's followers do so.
func (j *worker) purgeOnAllReplicas(ctx context.Context, ranges []persistence.Range) error {
	if err := j.w.PurgeRanges(ctx, ranges...); err != nil {
		return err
	}
	return j.w.Spans.ReplicatePurge(ctx, ranges)
}
