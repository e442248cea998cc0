// Package spans stores the source of truth: each trace as the chunks in which its
// spans arrived, and the backlog of traces whose derived data is out of date. It
// imports persistence and protocol.
package spans

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// The most that one trace holds. A read has all of a trace in memory.
const (
	MaxSpans = 100_000
	MaxBytes = otlp.MaxWeight
)

// Log is one project's traces. At most one is open for a project. It is safe for
// concurrent use, and writes to different traces share an fsync.
type Log struct {
	Backlog *Backlog
	// Limit gives the most that StoredBytes may reach through spans and evaluations.
	// There is none unless it is replaced, before the first write.
	Limit func() int64
	// AcquireMemory waits for the memory to decode a full trace of that weight. It is replaced in the same way.
	AcquireMemory func(ctx context.Context, weight int) (release func(), err error)

	store       *persistence.Store
	project     ident.ID
	locks       traceLocks
	editLocks   traceLocks
	usage       usageCounter
	attached    attachedLogs
	lastArrival atomic.Int64
}

// Open does no I/O. It arranges for wake to be called when the backlog needs the
// indexer sooner than it had said.
func Open(store *persistence.Store, project ident.ID, wake func()) *Log {
	return &Log{
		Backlog: newBacklog(store, project, wake), Limit: func() int64 { return math.MaxInt64 },
		AcquireMemory: func(context.Context, int) (func(), error) { return func() {}, nil },
		store:         store, project: project, usage: usageCounter{store: store, project: project},
	}
}

// appendChunks is Append for chunks that have a trace, without moving any attached record.
func (l *Log) appendChunks(ctx context.Context, chunks []otlp.Chunk, cutoff wire.Time) (rejected otlp.Rejected, err error) {
	if err := l.reserveStorage(ctx, StoredSize(chunks), cutoff); err != nil {
		return rejected, err
	}
	defer func() { l.usage.release(StoredSize(chunks)) }() // Those that an error left untried.
	for len(chunks) > 0 && err == nil {
		count := 0
		for size := 0; count < len(chunks) && size < commitBytes; count++ {
			size += len(chunks[count].Data)
		}
		batch := chunks[:count]
		chunks = chunks[count:]
		err = l.appendBatch(ctx, batch, cutoff, &rejected)
	}
	return rejected, err
}

// LockForEdit is for a caller that writes spans which it has read. It waits until no other
// such caller has the trace, and unless it fails, done must follow.
func (l *Log) LockForEdit(ctx context.Context, id trace.ID) (done func(), err error) {
	return l.editLocks.lock(ctx, []trace.ID{id})
}

// StoredSize returns what storing the chunks adds to StoredBytes.
func StoredSize(chunks []otlp.Chunk) (bytes int64) {
	for n := range chunks {
		bytes += int64(len(chunks[n].Data))
	}
	return bytes
}

// commitBytes keeps a commit small enough for Pebble's memtable. A larger batch
// takes several times its size in memory, until it is flushed.
const commitBytes = 2 << 20

func (l *Log) appendBatch(ctx context.Context, chunks []otlp.Chunk, cutoff wire.Time, rejected *otlp.Rejected) error {
	ids := make([]trace.ID, len(chunks))
	for n := range chunks {
		ids[n] = chunks[n].Trace
	}
	return l.updateTraces(ctx, ids, StoredSize(chunks), func(b *countingBatch, n int, head *Header, arrival wire.Time) (bool, error) {
		return l.addChunk(ctx, b, chunks[n], head, arrival, cutoff, rejected)
	})
}

// addChunk adds a chunk to its trace, and reports whether any of it fitted.
func (l *Log) addChunk(ctx context.Context, b *countingBatch, chunk otlp.Chunk, head *Header, arrival, cutoff wire.Time, rejected *otlp.Rejected) (bool, error) {
	if head.Exists() && head.Last < cutoff {
		ranges, err := l.deleteTrace(b, chunk.Trace, head)
		if err != nil {
			return false, err
		}
		l.recordRemoval(b.Batch, arrival, ranges)
	}
	previous, own, attached := *head, chunk.Own, chunk.Attached
	if head.Spans+chunk.Spans > MaxSpans || head.Size+chunk.Size > MaxBytes {
		fitting, left, err := l.trimToLimits(ctx, b, chunk, head)
		if left > 0 {
			rejected.Count += left
			rejected.Reason = fmt.Sprintf("trace %s is at the limit of %d spans or %d MiB", chunk.Trace, MaxSpans, MaxBytes>>20)
		}
		if err != nil || len(fitting.Data) == 0 {
			return false, err
		}
		chunk = fitting
	} else {
		head.Spans, head.Size = head.Spans+chunk.Spans, head.Size+chunk.Size
	}
	if !head.Exists() {
		head.First = arrival
	}
	head.Last = arrival
	b.addRow(chunkKey(l.project, chunk.Trace, *head), chunk.Data)
	if own.HasKey() || head.Own.HasKey() {
		head.Own.Merge(own)
	}
	head.Attached.Merge(attached)
	l.putHeader(b, chunk.Trace, previous, *head)
	return true, nil
}

// traceUpdate changes the nth trace of a write, and reports whether its derived data is then out of date.
type traceUpdate func(b *countingBatch, n int, head *Header, arrival wire.Time) (changed bool, err error)

// updateTraces is the one way in which traces are written. It holds them against other
// writers, and queues each changed one for the indexer in the same batch. It uses
// up the bytes that were claimed for it, even if it fails.
func (l *Log) updateTraces(ctx context.Context, ids []trace.ID, claimed int64, apply traceUpdate) error {
	var unlock func()
	err := l.Backlog.load(ctx)
	if err == nil {
		unlock, err = l.locks.lock(ctx, ids)
	}
	if err != nil {
		l.usage.release(claimed)
		return err
	}
	defer unlock()

	var changes []queuedWrite
	err = l.usage.update(ctx, claimed, func(b *countingBatch) error {
		for n, id := range ids {
			head, err := ReadHeader(b, l.project, id)
			if errors.Is(err, persistence.ErrDamaged) {
				head, err = headerFromChunks(b, l.project, id)
			}
			if err != nil {
				return err
			}
			arrival := l.arrivalAfter(head.Last)
			changed, err := apply(b, n, &head, arrival)
			if err != nil {
				return err
			}
			if changed {
				b.Set(queueKey(l.project, id, arrival), nil)
				changes = append(changes, queuedWrite{id, arrival, head.Size})
			}
		}
		return nil
	})
	if err == nil {
		l.Backlog.add(changes)
	}
	return err
}

// arrivalAfter returns the time, made unique in the project and later than a
// trace's last arrival even if the clock has been set back.
func (l *Log) arrivalAfter(last wire.Time) wire.Time {
	for {
		latest := l.lastArrival.Load()
		if next := max(int64(wire.Now()), latest+1, int64(last)+1); l.lastArrival.CompareAndSwap(latest, next) {
			return wire.Time(next)
		}
	}
}
