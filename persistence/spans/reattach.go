package spans

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// maxMoveAttempts bounds the retries of a move whose trace keeps being written.
const maxMoveAttempts = 5

var (
	errTraceChanged = errors.New("the trace was written after its records were read")
	errTargetFull   = errors.New("the trace has no room for the records")
)

// reattach moves the attached records that belong in the traces which were just
// written. The caller holds the locks of their sessions. It depends only on what is
// stored, so a request that is sent again after a crash finishes the work.
func (l *Log) reattach(ctx context.Context, written []otlp.Chunk, cutoff wire.Time) error {
	byKey := map[trace.CorrelationKey][]otlp.Chunk{}
	for _, chunk := range written {
		for _, key := range correlationKeys(chunk.Own, chunk.Attached) {
			byKey[key] = append(byKey[key], chunk)
		}
	}
	affected := map[trace.ID]Header{}
	err := l.store.Read(ctx, l.project.Slot(), func(r persistence.Reader) error {
		for key, chunks := range byKey {
			holders, err := readSessionTraces(r, l.project, listAttached, key, cutoff)
			if err != nil {
				return err
			}
			for id, header := range holders {
				if slices.ContainsFunc(chunks, func(c otlp.Chunk) bool { return c.Trace != id && mayAttract(c, header) }) {
					affected[id] = header
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Prompts go first, so that the session's other records are routed among the traces that remain.
	latestPromptFirst := func(a, b trace.ID) int {
		return cmp.Or(cmp.Compare(affected[b].Attached.Start, affected[a].Attached.Start), bytes.Compare(a[:], b[:]))
	}
	for _, id := range slices.SortedFunc(maps.Keys(affected), latestPromptFirst) {
		err := errTraceChanged
		for attempt := 0; attempt < maxMoveAttempts && errors.Is(err, errTraceChanged); attempt++ {
			err = l.moveAttached(ctx, id, affected[id].Size, cutoff)
		}
		// In these cases the records stay where they are, and nothing is lost.
		if err != nil && !errors.Is(err, errTraceChanged) && !errors.Is(err, errTargetFull) && !errors.Is(err, persistence.ErrDamaged) {
			return err
		}
	}
	return nil
}

// mayAttract reports whether a chunk may have made its trace the better place for some
// of another trace's attached records.
func mayAttract(chunk otlp.Chunk, holder Header) bool {
	written, held := chunk.Own, holder.Attached
	if !written.HasKey() {
		written = chunk.Attached
	}
	start := cmp.Or(holder.Own.Start, held.Start)
	switch {
	case start == 0, !written.Prompt.IsZero() && written.Prompt == held.Prompt:
		return true
	case written.Start == 0:
		return false
	}
	return held.End >= written.Start.Add(-maxPromptLead) || written.Start < start
}

// moveAttached routes a trace's attached records again, and moves those that now belong elsewhere.
func (l *Log) moveAttached(ctx context.Context, id trace.ID, weight int, cutoff wire.Time) error {
	release, err := l.AcquireMemory(ctx, weight)
	if err != nil {
		return err
	}
	defer release()
	var header Header
	var attached []trace.Record
	m := move{from: id}
	err = l.store.Read(ctx, l.project.Slot(), func(r persistence.Reader) (err error) {
		if header, err = ReadHeader(r, l.project, id); err != nil || !header.Exists() {
			return err
		}
		return r.Scan(chunkPrefix(l.project, id, header), func(key persistence.Key, data []byte) error {
			records, err := UnpackChunk(r, l.project, id, data, nil)
			if err != nil {
				return err
			}
			// Only a trace that reached its limit has both kinds in one chunk, and those stay.
			if slices.ContainsFunc(records, func(r trace.Record) bool { return !r.IsAttached() }) {
				m.hasOwn = true
			} else {
				attached = append(attached, records...)
				m.replaced = append(m.replaced, bytes.Clone(key))
			}
			return ctx.Err()
		})
	})
	if err != nil {
		return err
	}
	headers, err := l.readSessions(ctx, listAll, keysOf(attached), cutoff)
	if err != nil {
		return err
	}
	// The records must not be their own reason to stay.
	headers[id] = Header{Own: header.Own}
	newRouter(headers).route(attached)

	for _, chunk := range otlp.Pack(attached) {
		if chunk.Trace == id {
			m.staying = chunk
		} else {
			m.leaving = append(m.leaving, chunk)
		}
	}
	if m.leaving == nil {
		return nil
	}
	m.revision = header.Last
	return l.commitMove(ctx, m, cutoff)
}

// A move takes attached records out of one trace and into others.
type move struct {
	from     trace.ID
	revision wire.Time         // Of the trace when it was read.
	hasOwn   bool              // The trace has records that were not attached.
	replaced []persistence.Key // The chunks whose records staying and leaving now hold.
	staying  otlp.Chunk        // It has no Data if every record leaves.
	leaving  []otlp.Chunk
}

// commitMove makes a move in one commit, so that no record is lost or doubled. The old
// copies are purged as deleted data is, since deleting their new trace would miss them.
func (l *Log) commitMove(ctx context.Context, m move, cutoff wire.Time) error {
	ids := []trace.ID{m.from}
	for _, chunk := range m.leaving {
		ids = append(ids, chunk.Trace)
	}
	return l.updateTraces(ctx, ids, 0, func(b *countingBatch, n int, header *Header, arrival wire.Time) (bool, error) {
		if n > 0 {
			chunk := m.leaving[n-1]
			if header.Size+chunk.Size > MaxBytes {
				return false, errTargetFull
			}
			return l.addChunk(ctx, b, chunk, header, arrival, cutoff, new(otlp.Rejected))
		}
		if header.Last != m.revision {
			return false, errTraceChanged
		}
		if !m.hasOwn && m.staying.Data == nil {
			ranges, err := l.deleteTrace(b, m.from, header)
			l.recordRemoval(b.Batch, arrival, ranges)
			return true, err
		}
		ranges := []persistence.Range{headerKey(l.project, m.from).Range()}
		for _, key := range m.replaced {
			deleted, err := l.deleteChunks(b, key)
			if err != nil {
				return false, err
			}
			ranges = append(ranges, deleted...)
		}
		previous := *header
		header.Attached, header.Last = m.staying.Attached, arrival
		if m.staying.Data != nil {
			l.putChunk(b, m.from, *header, m.staying.Data)
		}
		l.recordRemoval(b.Batch, arrival, append(ranges, l.putHeader(b, m.from, previous, *header)...))
		return true, nil
	})
}
