package spans

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// attachedLogs coordinates the writes that attach log records by session or prompt id.
//
// Such a record is always stored in some trace, so deletion, retention and the limits
// need no rules of their own for it. If a better trace arrives later, the record moves.
type attachedLogs struct {
	// locks lets one write at a time route the records of a session or a prompt.
	locks traceLocks

	mu             sync.Mutex
	loaded, exists bool // Whether the project has ever had such a record.
}

// Append stores chunks, which are of distinct traces, and returns once they are
// durable. A trace last written before the cutoff has expired and starts afresh.
// Spans that would take a trace past its limits are left out and counted. Chunks
// that would take the project past its Limit are all refused. The records of an
// Unattached chunk go to the traces of their sessions.
//
// Each chunk is stored whole or not at all, but a large request takes several
// commits, so after an error some chunks may have been stored.
func (l *Log) Append(ctx context.Context, chunks []otlp.Chunk, cutoff wire.Time) (otlp.Rejected, error) {
	if n := slices.IndexFunc(chunks, func(c otlp.Chunk) bool { return c.Unattached }); n >= 0 {
		return l.appendUnattached(ctx, slices.Concat(chunks[:n], chunks[n+1:]), chunks[n], cutoff)
	}
	rejected, err := l.appendChunks(ctx, chunks, cutoff)
	if err != nil || !slices.ContainsFunc(chunks, func(c otlp.Chunk) bool { return c.Own.HasKey() }) {
		return rejected, err
	}
	// This is read after the commit, and set before records are routed, so of two
	// concurrent writes at least one sees the other.
	if exists, err := l.hasAttachedLogs(ctx); err != nil || !exists {
		return rejected, err
	}
	unlock, err := l.lockSessions(ctx, chunks, nil)
	if err != nil {
		return rejected, err
	}
	defer unlock()
	return rejected, l.reattach(ctx, chunks, cutoff)
}

// appendUnattached stores chunks, and then routes and stores the unattached records.
func (l *Log) appendUnattached(ctx context.Context, chunks []otlp.Chunk, unattached otlp.Chunk, cutoff wire.Time) (rejected otlp.Rejected, err error) {
	// A request that does not fit is refused before either part is stored.
	reserved, err := l.reserveChunks(ctx, append(slices.Clip(chunks), unattached), cutoff)
	if err != nil {
		return rejected, err
	}
	l.usage.release(maxStoredSize(reserved))
	if rejected, err = l.Append(ctx, chunks, cutoff); err != nil {
		return rejected, err
	}
	l.attached.mu.Lock()
	l.attached.loaded, l.attached.exists = true, true
	l.attached.mu.Unlock()

	// Memory is not held while waiting for the locks, whose holder may be waiting for memory.
	var keys map[trace.CorrelationKey]bool
	err = l.unpack(ctx, unattached, func(records []trace.Record) error {
		keys = keysOf(records)
		return nil
	})
	if err != nil {
		return rejected, err
	}
	unlock, err := l.lockSessions(ctx, nil, keys)
	if err != nil {
		return rejected, err
	}
	defer unlock()

	var routed []otlp.Chunk
	err = l.unpack(ctx, unattached, func(records []trace.Record) error {
		now := wire.Now()
		for n := range records {
			records[n].MarkAttached(now)
		}
		headers, err := l.readSessions(ctx, listAll, keys, cutoff)
		newRouter(headers).route(records)
		routed = otlp.Pack(records)
		return err
	})
	if err != nil {
		return rejected, err
	}
	more, err := l.appendChunks(ctx, routed, cutoff)
	rejected = otlp.Rejected{Count: rejected.Count + more.Count, Reason: cmp.Or(rejected.Reason, more.Reason)}
	if err != nil {
		return rejected, err
	}
	return rejected, l.reattach(ctx, routed, cutoff)
}

// unpack calls use with a chunk's records, once there is memory for them.
func (l *Log) unpack(ctx context.Context, chunk otlp.Chunk, use func([]trace.Record) error) error {
	release, err := l.AcquireMemory(ctx, chunk.Size)
	if err != nil {
		return err
	}
	defer release()
	records, err := otlp.Unpack(chunk.Data, nil)
	if err != nil {
		return err
	}
	return use(records)
}

// hasAttachedLogs reports whether the project may hold attached records. It reads the store
// only once.
func (l *Log) hasAttachedLogs(ctx context.Context) (exists bool, err error) {
	a := &l.attached
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.loaded {
		err = l.store.Read(ctx, l.project.Slot(), func(r persistence.Reader) (err error) {
			a.exists, err = persistence.Any(r, persistence.SessionIndex.Key(l.project, []byte{listAttached}))
			return err
		})
		a.loaded = err == nil
	}
	return a.exists, err
}

// keysOf returns the session and prompt keys of log records.
func keysOf(records []trace.Record) map[trace.CorrelationKey]bool {
	keys := map[trace.CorrelationKey]bool{}
	for n := range records {
		for _, key := range correlationKeys(records[n].LogCorrelation()) {
			keys[key] = true
		}
	}
	return keys
}

// lockSessions locks the sessions and prompts of the chunks, and those of keys.
func (l *Log) lockSessions(ctx context.Context, chunks []otlp.Chunk, keys map[trace.CorrelationKey]bool) (unlock func(), err error) {
	var ids []trace.ID
	for key := range keys {
		ids = append(ids, trace.ID(key))
	}
	for n := range chunks {
		for _, key := range correlationKeys(chunks[n].Own) {
			ids = append(ids, trace.ID(key))
		}
	}
	return l.attached.locks.lock(ctx, ids)
}

// readSessions returns the headers of the traces that one list has for any of the keys.
func (l *Log) readSessions(ctx context.Context, list byte, keys map[trace.CorrelationKey]bool, cutoff wire.Time) (map[trace.ID]Header, error) {
	headers := map[trace.ID]Header{}
	err := l.store.Read(ctx, l.project.Slot(), func(r persistence.Reader) error {
		for key := range keys {
			found, err := readSessionTraces(r, l.project, list, key, cutoff)
			if err != nil {
				return err
			}
			maps.Copy(headers, found)
		}
		return nil
	})
	return headers, err
}
