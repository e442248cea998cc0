package spans

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Delete removes those of the traces that were last written before the cutoff,
// and returns how many there were. An id may be repeated.
func (l *Log) Delete(ctx context.Context, ids []trace.ID, cutoff wire.Time) (deleted int, err error) {
	ids = slices.Compact(slices.SortedFunc(slices.Values(ids), func(x, y trace.ID) int { return bytes.Compare(x[:], y[:]) }))
	var erased []persistence.Range
	var last trace.ID
	err = l.updateTraces(ctx, ids, 0, func(b *countingBatch, n int, header *Header, arrival wire.Time) (bool, error) {
		due := header.expiredAt(cutoff)
		if due {
			ranges, err := l.deleteTrace(b, ids[n], header)
			if err != nil {
				return false, err
			}
			erased = append(erased, ranges...)
			last = ids[n]
			deleted++
		}
		if n == len(ids)-1 && deleted > 0 {
			l.recordRemoval(b.Batch, arrival, erased)
			if cutoff == wire.Latest { // Expiry is nobody's doing.
				recordInAuditLog(ctx, b, last, deleted)
			}
		}
		return due, nil
	})
	if err == nil && deleted > 0 {
		// This makes room at once, and keeps the text out of the next backup. If it fails, the
		// traces are deleted all the same, and the purge sweeps again.
		_ = l.SweepDictionaries(ctx, erased)
	}
	return deleted, err
}

// deleteTrace deletes a trace's chunks, annotations, header and session index keys, and
// returns the ranges of their keys.
func (l *Log) deleteTrace(b *countingBatch, id trace.ID, header *Header) (ranges []persistence.Range, err error) {
	if ranges, err = l.deleteChunks(b, chunkPrefix(l.project, id, *header)); err != nil {
		return nil, err
	}
	if header.AnnotationBytes > 0 {
		prefix := persistence.Annotations.Key(l.project, id[:])
		if err := b.deleteRows(prefix); err != nil {
			return nil, err
		}
		ranges = append(ranges, prefix.Range())
	}
	for _, key := range sessionIndexKeys(l.project, id, *header) {
		b.Delete(key)
		ranges = append(ranges, key.Range())
	}
	*header = Header{}
	b.Delete(headerKey(l.project, id))
	return append(ranges, headerKey(l.project, id).Range()), nil
}

// recordRemoval records that deleted data in the ranges is still in the store's files.
func (l *Log) recordRemoval(b *persistence.Batch, at wire.Time, ranges []persistence.Range) {
	b.Set(removalKey(l.project, at), persistence.EncodeRanges(ranges))
}

func removalKey(project ident.ID, at wire.Time) persistence.Key {
	return persistence.Removals.Key(project, persistence.Number(uint64(at)))
}

// FinishRemovals deletes the records of removals that have left this node's disk. Each
// follower then purges the ranges that the records list.
func (l *Log) FinishRemovals(ctx context.Context, times ...wire.Time) error {
	return l.store.ForTenant(l.project).Update(ctx, func(b *persistence.Batch) error {
		for _, at := range times {
			b.Delete(removalKey(l.project, at))
		}
		return nil
	})
}

// ReplicatePurge has the followers purge ranges that no removal lists, by recording a
// removal of them and finishing it.
func (l *Log) ReplicatePurge(ctx context.Context, ranges []persistence.Range) error {
	at := l.arrivalAfter(0)
	err := l.store.ForTenant(l.project).Update(ctx, func(b *persistence.Batch) error {
		l.recordRemoval(b, at, ranges)
		return nil
	})
	if err != nil {
		return err
	}
	return l.FinishRemovals(ctx, at)
}

// Removals are deletions whose data has yet to leave the disk.
type Removals struct {
	// Times identify the removals, oldest first.
	Times []wire.Time
	// Ranges hold the keys that they deleted.
	Ranges []persistence.Range

	traces map[trace.ID]wire.Time // When each trace was last removed.
	// unlisted is the time of the last removal that does not list its traces.
	unlisted wire.Time
}

// ReadRemovals returns a project's oldest removals, as many as one purge should take.
func ReadRemovals(r persistence.Reader, project ident.ID) (Removals, error) {
	removals := Removals{traces: map[trace.ID]wire.Time{}}
	err := r.Scan(persistence.Removals.Key(project), func(key persistence.Key, value []byte) error {
		at := wire.Time(binary.BigEndian.Uint64(key.Suffix()))
		ranges, exact := persistence.DecodeRanges(project, value)
		if !exact {
			removals.unlisted = at
		}
		for _, deleted := range ranges {
			if first := deleted.First; exact && first.Table() == persistence.TraceHeaders && len(first.Suffix()) == len(trace.ID{}) {
				removals.traces[trace.ID(first.Suffix())] = at
			}
		}
		removals.Times, removals.Ranges = append(removals.Times, at), append(removals.Ranges, ranges...)
		if len(removals.Ranges) >= persistence.MaxPurgeRanges {
			return persistence.Stop
		}
		return nil
	})
	return removals, err
}

// Covers reports whether the removals may have deleted that revision of a trace.
func (r Removals) Covers(id trace.ID, revision wire.Time) bool {
	return revision <= max(r.traces[id], r.unlisted)
}

// QueueRange returns the keys under which the removed traces may have been queued for
// the indexer. There must be at least one removal.
func (r Removals) QueueRange(project ident.ID) persistence.Range {
	last := persistence.IndexQueue.Key(project, persistence.Number(uint64(r.Times[len(r.Times)-1])))
	return persistence.Range{First: persistence.IndexQueue.Key(project), End: last.Range().End}
}
