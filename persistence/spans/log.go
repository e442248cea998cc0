// Package spans stores the source of truth: each trace as the chunks in which its
// spans arrived, the dictionaries of text that chunks share, and the backlog of traces whose derived data is out of date. It
// imports persistence and protocol.
package spans

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/spans/dictionary"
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

// Log stores one project's traces and their annotations. At most one is open for a project.
// It is safe for concurrent use, and writes to different traces share an fsync.
type Log struct {
	// Backlog lists the traces that the indexer has yet to process.
	Backlog *Backlog
	// Limit gives the most that StoredBytes may reach through spans and evaluations.
	// There is none unless it is replaced, before the first write.
	Limit func() int64
	// AcquireMemory waits for the memory to decode a trace of that uncompressed size. By
	// default it never waits. Replace it before the first write.
	AcquireMemory func(ctx context.Context, weight int) (release func(), err error)
	// OnStored is told the bytes that the chunks of each commit took. By default it does
	// nothing. Replace it before the first write.
	OnStored func(bytes int64)

	store       *persistence.Store
	project     ident.ID
	locks       traceLocks
	editLocks   traceLocks
	usage       usageCounter
	attached    attachedLogs
	lastArrival atomic.Int64
	encoder     dictionary.Encoder
	sweeping    chan struct{} // Holds a value while a dictionary is swept.
}

// Open returns a project's Log, without any I/O. wake is called when the backlog needs the
// indexer sooner than Take had said.
func Open(store *persistence.Store, project ident.ID, wake func()) *Log {
	return &Log{
		Backlog: newBacklog(store, project, wake), Limit: func() int64 { return math.MaxInt64 },
		AcquireMemory: func(context.Context, int) (func(), error) { return func() {}, nil },
		OnStored:      func(int64) {}, sweeping: make(chan struct{}, 1),
		store: store, project: project, usage: usageCounter{store: store, project: project},
	}
}

// appendChunks stores chunks that have a trace id, in as many commits as their size needs.
// It moves no attached record.
func (l *Log) appendChunks(ctx context.Context, chunks []otlp.Chunk, cutoff wire.Time) (rejected otlp.Rejected, err error) {
	if chunks, err = l.reserveChunks(ctx, chunks, cutoff); err != nil {
		return rejected, err
	}
	defer func() { l.usage.release(maxStoredSize(chunks)) }() // Those that an error left untried.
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

// LockForEdit locks a trace for a caller that reads its spans and writes them back. It
// excludes only other such callers. Unless it fails, the caller must call done.
func (l *Log) LockForEdit(ctx context.Context, id trace.ID) (done func(), err error) {
	return l.editLocks.lock(ctx, []trace.ID{id})
}

// DataSize returns the size of the chunks' Data. Storing them usually takes much less.
func DataSize(chunks []otlp.Chunk) (bytes int64) {
	for n := range chunks {
		bytes += int64(len(chunks[n].Data))
	}
	return bytes
}

// commitBytes keeps a commit small enough for Pebble's memtable. A larger batch
// takes several times its size in memory, until it is flushed.
const commitBytes = 2 << 20

// appendBatch stores chunks in one commit.
func (l *Log) appendBatch(ctx context.Context, chunks []otlp.Chunk, cutoff wire.Time, rejected *otlp.Rejected) error {
	ids := make([]trace.ID, len(chunks))
	for n := range chunks {
		ids[n] = chunks[n].Trace
	}
	return l.updateTraces(ctx, ids, maxStoredSize(chunks), func(b *countingBatch, n int, header *Header, arrival wire.Time) (bool, error) {
		if n == 0 {
			recordInAuditLog(ctx, b, ids[0], len(ids))
		}
		return l.addChunk(ctx, b, chunks[n], header, arrival, cutoff, rejected)
	})
}

// addChunk adds a chunk to its trace, and reports whether any of it fitted.
func (l *Log) addChunk(ctx context.Context, b *countingBatch, chunk otlp.Chunk, header *Header, arrival, cutoff wire.Time, rejected *otlp.Rejected) (bool, error) {
	if header.expiredAt(cutoff) {
		ranges, err := l.deleteTrace(b, chunk.Trace, header)
		if err != nil {
			return false, err
		}
		l.recordRemoval(b.Batch, arrival, ranges)
	}
	previous, own, attached := *header, chunk.Own, chunk.Attached
	if header.Spans+chunk.Spans > MaxSpans || header.Size+chunk.Size > MaxBytes {
		fitting, left, err := l.trimToLimits(ctx, b, chunk, header, arrival)
		if left > 0 {
			rejected.Count += left
			rejected.Reason = fmt.Sprintf("trace %s is at the limit of %d spans or %d MiB", chunk.Trace, MaxSpans, MaxBytes>>20)
		}
		if err != nil || len(fitting.Data) == 0 {
			return false, err
		}
		chunk = fitting
	} else {
		header.Spans, header.Size = header.Spans+chunk.Spans, header.Size+chunk.Size
	}
	if !header.Exists() {
		header.First = arrival
	}
	header.Last = arrival
	l.putChunk(b, chunk.Trace, *header, chunk.Data)
	if own.HasKey() || header.Own.HasKey() {
		header.Own.Merge(own)
	}
	header.Attached.Merge(attached)
	l.putHeader(b, chunk.Trace, previous, *header)
	return true, nil
}

// traceUpdate changes the nth trace of a write, and reports whether its derived data is then out of date.
type traceUpdate func(b *countingBatch, n int, header *Header, arrival wire.Time) (changed bool, err error)

// updateTraces calls apply for each trace and commits the result. Every write to a trace
// goes through it. It locks the traces against other writers, and queues each changed one
// for the indexer in the same batch. It uses up the bytes that were reserved for it, even if
// it fails.
func (l *Log) updateTraces(ctx context.Context, ids []trace.ID, reserved int64, apply traceUpdate) error {
	var unlock func()
	err := l.Backlog.load(ctx)
	if err == nil {
		unlock, err = l.locks.lock(ctx, ids)
	}
	if err != nil {
		l.usage.release(reserved)
		return err
	}
	defer unlock()

	var changes []queuedWrite
	chunks := chunkChanges{encoder: l.encoder.NewWriter(), released: map[dictionary.ID]bool{}}
	committed := false
	defer func() { chunks.encoder.Finish(committed) }()
	err = l.usage.update(ctx, reserved, func(b *countingBatch) error {
		b.chunkChanges = &chunks
		headers := b.Cursor()
		defer headers.Close()
		for n, id := range ids {
			header, err := ReadHeader(headers, l.project, id)
			if errors.Is(err, persistence.ErrDamaged) {
				header, err = headerFromChunks(b, l.project, id)
			}
			if err != nil {
				return err
			}
			arrival := l.arrivalAfter(header.Last)
			changed, err := apply(b, n, &header, arrival)
			if err != nil {
				return err
			}
			if changed {
				b.Set(queueKey(l.project, id, arrival), nil)
				changes = append(changes, queuedWrite{id, arrival, header.Size})
			}
		}
		return nil
	})
	if err == nil {
		committed = true
		l.OnStored(chunks.chunkBytes)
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

// recordInAuditLog records a change to some traces, if the context asks for that. It names a
// trace only if there is just the one.
func recordInAuditLog(ctx context.Context, b *countingBatch, id trace.ID, traces int) {
	if !audit.Begun(ctx) {
		return
	}
	target := id.String()
	if traces > 1 {
		target = fmt.Sprintf("%d traces", traces)
	}
	audit.Record(ctx, b.Batch, audit.Subject{Target: target})
}
