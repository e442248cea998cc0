package persistence

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/persistence/backoff"
)

const (
	// purgeRounds limits how often a purge looks for more to do. The first round does
	// the work and the others catch what raced with it. Without a limit, a range that
	// is still being written might never be found clean.
	purgeRounds = 3
	// maxFailedSubranges is how many subranges may fail before a round is given up. A later
	// subrange may free the room that an earlier one lacked.
	maxFailedSubranges = 4
)

// PurgeRanges removes from the store's files every record in the ranges that was
// deleted or overwritten before the call, and empties the write-ahead log.
//
// It compacts one subrange of a few files at a time on the whole node, and skips subranges
// that hold nothing deleted. So its cost follows the ranges, and a call after a failure
// or a restart repeats no rewriting. It waits for older snapshots to close, so the
// caller must hold none. It returns ErrNoSpace if a subrange does not fit on the disk.
func (s *Store) PurgeRanges(ctx context.Context, ranges ...Range) error {
	defer s.monitor.haltOnPanic()
	if len(ranges) == 0 {
		return nil
	}
	if err := s.awaitSnapshots(ctx); err != nil {
		return err
	}
	ranges = union(ranges)
	err := s.purgeRanges(ctx, ranges)
	if errors.Is(err, ErrNoSpace) && s.Reserve.ballast.release(runningBallast) {
		err = s.purgeRanges(ctx, ranges)
	}
	if err != nil {
		return err
	}
	// One of Pebble's own compactions may have done the work, and its inputs are removed later.
	return poll(ctx, func() bool { return s.db.Metrics().Table.ObsoleteCount == 0 })
}

// CompactRanges frees the space of the deleted records in the ranges. Unlike PurgeRanges it
// waits for no snapshot, so some of them may stay on the disk.
func (s *Store) CompactRanges(ctx context.Context, ranges ...Range) error {
	defer s.monitor.haltOnPanic()
	if err := s.withPurgeLock(ctx, func() error { return s.flushIfSpace(ctx) }); err != nil {
		return err
	}
	_, err := s.compactShadowed(ctx, union(ranges), false)
	return err
}

// purgeRanges flushes, and then compacts the sorted ranges until they hold nothing deleted,
// for at most purgeRounds.
func (s *Store) purgeRanges(ctx context.Context, ranges []Range) error {
	if err := s.withPurgeLock(ctx, func() error { return s.flushIfSpace(ctx) }); err != nil {
		return err
	}
	for round := range purgeRounds {
		shadowed, err := s.compactShadowed(ctx, ranges, round > 0)
		if err != nil {
			return err
		}
		pinned, err := s.rewritePinned(ctx, ranges)
		if err != nil || !shadowed && !pinned {
			return err
		}
	}
	return nil
}

// awaitSnapshots waits until the snapshots that are open now have closed. A compaction
// keeps whatever a snapshot can see.
func (s *Store) awaitSnapshots(ctx context.Context) error {
	// The write gives later snapshots a higher sequence number than any open now.
	written, err := s.commitNoOp()
	if err != nil {
		return err
	}
	return poll(ctx, func() bool {
		open := s.db.Metrics().Snapshots
		return open.Count == 0 || open.EarliestSeqNum > written
	})
}

// flushIfSpace flushes the memtables, or returns ErrNoSpace if they do not fit on the disk.
func (s *Store) flushIfSpace(ctx context.Context) error {
	if !hasSpace(s.options.FS, s.dir, int64(s.db.Metrics().WAL.Size)+spaceCheckBytes) {
		return ErrNoSpace
	}
	return s.flush(ctx)
}

// compactShadowed compacts each subrange of the ranges in which a read meets a tombstone
// or an overwritten record, and reports whether there was one.
func (s *Store) compactShadowed(ctx context.Context, ranges []Range, force bool) (found bool, err error) {
	subranges, err := s.splitRanges(ranges)
	if err != nil {
		return false, err
	}
	var failures []error
	for _, subrange := range subranges {
		shadowed, err := s.hasShadowed(ctx, subrange)
		if shadowed {
			found, err = true, s.compactRange(ctx, subrange, force)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			failures = append(failures, err)
		}
		if len(failures) == maxFailedSubranges {
			break
		}
	}
	return found, cmp.Or(failures...)
}

// hasShadowed reports whether a range holds a tombstone or an overwritten record.
func (s *Store) hasShadowed(ctx context.Context, r Range) (bool, error) {
	stats, err := s.db.ScanStatistics(ctx, r.First, r.End, pebble.ScanStatisticsOptions{})
	kinds := stats.Accumulated.KindsCount
	tombstones := kinds[pebble.InternalKeyKindDelete] + kinds[pebble.InternalKeyKindDeleteSized] + kinds[pebble.InternalKeyKindRangeDelete]
	// Pebble counts every older version of a key as pinned, whether or not it is.
	return tombstones+stats.Accumulated.SnapshotPinnedKeys > 0, s.monitor.readError(err)
}

// rewritePinned rewrites each file in the ranges that was written while a snapshot
// kept old records in it, and reports whether there was one. No read shows those
// records, and Pebble may never compact such a file of its own accord.
func (s *Store) rewritePinned(ctx context.Context, ranges []Range) (found bool, err error) {
	files, err := s.filesIn(Range{ranges[0].First, ranges[len(ranges)-1].End})
	if err != nil {
		return false, err
	}
	for _, file := range files {
		key, overlaps := firstKeyIn(file, ranges)
		if !overlaps {
			continue
		}
		point := Range{key, slices.Concat(key, Key{0})}
		current, err := s.filesIn(point, pebble.WithProperties())
		if err == nil && slices.ContainsFunc(current, func(f pebble.SSTableInfo) bool { return f.Properties.SnapshotPinnedKeys > 0 }) {
			found, err = true, s.compactRange(ctx, point, true)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return found, err
		}
	}
	return found, nil
}

// firstKeyIn returns the least key that is within a file's bounds and in one of the
// ranges, which are sorted.
func firstKeyIn(file pebble.SSTableInfo, ranges []Range) (key Key, overlaps bool) {
	key = file.Smallest.UserKey
	at, endsAtKey := slices.BinarySearchFunc(ranges, key, func(r Range, key Key) int { return bytes.Compare(r.End, key) })
	if endsAtKey {
		at++
	}
	if at == len(ranges) {
		return nil, false
	}
	if bytes.Compare(key, ranges[at].First) < 0 {
		key = ranges[at].First
	}
	return key, bytes.Compare(key, file.Largest.UserKey) <= 0
}

// compactRange compacts a range down to the last level, and waits until the files that
// this replaces have left the disk, so that the next subrange has their room.
//
// Pebble rewrites a file of the last level only if something above overlaps it. With
// force, a deletion of range keys is that something. The store has no range keys, so
// it deletes nothing.
func (s *Store) compactRange(ctx context.Context, subrange Range, force bool) error {
	return s.withPurgeLock(ctx, func() error {
		before, err := s.filesIn(subrange)
		if err == nil && force {
			err = errors.Join(s.db.RangeKeyDelete(subrange.First, subrange.End, pebble.NoSync), s.flushIfSpace(ctx))
		}
		if err == nil {
			err = s.db.Compact(ctx, subrange.First, subrange.End, false)
		}
		if err != nil {
			return err
		}
		after, err := s.filesIn(subrange)
		if err != nil {
			return err
		}
		return poll(ctx, func() bool {
			return !slices.ContainsFunc(before, func(old pebble.SSTableInfo) bool {
				live := slices.ContainsFunc(after, func(f pebble.SSTableInfo) bool { return f.FileNum == old.FileNum })
				return !live && s.isOnDisk(old)
			})
		})
	})
}

// isOnDisk reports whether a file still exists. Pebble deletes obsolete files in the
// background.
func (s *Store) isOnDisk(file pebble.SSTableInfo) bool {
	_, err := s.options.FS.Stat(s.options.FS.PathJoin(s.dir, file.BackingSSTNum.String()+".sst"))
	return err == nil
}

// withPurgeLock runs one step of a purge while no other runs on the node. Waiting
// purges take turns, so a large one does not hold up a small one.
func (s *Store) withPurgeLock(ctx context.Context, step func() error) error {
	select {
	case s.purging <- struct{}{}:
		defer func() { <-s.purging }()
		return step()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// poll waits until done reports true, asking at least once a second.
func poll(ctx context.Context, done func() bool) error {
	var retry backoff.Backoff
	for !done() {
		if err := retry.Sleep(ctx, time.Millisecond, time.Second); err != nil {
			return err
		}
	}
	return nil
}
