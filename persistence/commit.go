package persistence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// The outcomes of a commit other than success.
var (
	// ErrFenced means that nothing was written, because this node does not own the shard.
	ErrFenced = fault.Retry(time.Second, "The store is not taking writes here. Nothing was written: try again.")
	// ErrUnknown means that the batch was written whole or not at all.
	ErrUnknown = fault.Retry(time.Second, "The store did not confirm the write, which may have been applied: try again.")
)

// Committer makes a batch durable: on this node's disk, or through a cluster's log. Every
// write passes through one. Commit returns nil once the batch is durable and visible, or
// else ErrFenced or ErrUnknown. It may be called concurrently, and does not keep the batch.
type Committer interface {
	Commit(ctx context.Context, shard ident.Shard, batch *Batch) error
}

// localCommitter commits to this node's Pebble database, which groups concurrent commits
// into one fsync.
type localCommitter struct {
	db      *pebble.DB
	monitor *failureMonitor
}

func (c localCommitter) Commit(_ context.Context, _ ident.Shard, batch *Batch) error {
	defer c.monitor.haltOnPanic()
	if err := c.db.Apply(batch.writes, pebble.Sync); err != nil {
		return errors.Join(ErrUnknown, err)
	}
	return nil
}

// Update commits what build puts in the batch, whole or not at all. It takes no
// lock: a caller that writes what it has read excludes other writers of those
// keys until Update returns. Decode and compress before calling it.
func (s *Store) Update(ctx context.Context, shard ident.Shard, build func(*Batch) error) error {
	batch := &Batch{reader: reader{s.db, s.monitor}, db: s.db, writes: s.db.NewBatch(), shard: shard}
	defer func() { _ = batch.writes.Close() }() // Reserve may replace it.
	if err := build(batch); err != nil {
		return err
	}
	if batch.err != nil || batch.writes.Empty() {
		return batch.err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.inFlight == nil {
		return s.committer.Commit(ctx, shard, batch)
	}
	synced := make(chan struct{})
	for _, slot := range batch.slots {
		s.inFlight[slot].add(synced)
		defer s.inFlight[slot].remove(synced)
	}
	defer close(synced)
	return s.committer.Commit(ctx, shard, batch)
}

// Batch collects the sets and deletes of one update. It copies what it is given,
// and keeps its first error for Update to return. As a Reader it shows the store
// without the batch's own changes.
type Batch struct {
	reader
	db     *pebble.DB
	writes *pebble.Batch
	shard  ident.Shard
	slots  []ident.Slot
	err    error
	// tenantPrefix, unless it is nil, is the prefix that every written key must have.
	tenantPrefix Key
}

// Reserve makes room for that many bytes of keys and values, so that a large batch is not copied
// as it grows. It does nothing once the batch has a write.
func (b *Batch) Reserve(bytes int) {
	if b.writes.Empty() {
		_ = b.writes.Close() // It fails only for a batch that is closed already.
		b.writes = b.db.NewBatchWithSize(bytes)
	}
}

// Set stores a value.
func (b *Batch) Set(key Key, value []byte) { b.track(key, b.writes.Set(key, value, nil)) }

// Put stores a record as JSON, for Load and LoadAll.
func (b *Batch) Put(key Key, record any) {
	value, err := wire.Marshal(record)
	b.track(key, err)
	b.Set(key, value)
}

// PutAuditEntry stores a record of the AuditLog table. It is the only write that a tenant's batch
// may make outside the tenant's keys.
func (b *Batch) PutAuditEntry(key Key, entry any) {
	confinedTo := b.tenantPrefix
	if confinedTo != nil {
		b.tenantPrefix = AuditLog.Key(ident.Root(confinedTo.slot()))
	}
	b.Put(key, entry)
	b.tenantPrefix = confinedTo
}

// Shard returns the shard that the batch writes to.
func (b *Batch) Shard() ident.Shard { return b.shard }

// Delete removes a key, if it is there.
func (b *Batch) Delete(key Key) { b.track(key, b.writes.Delete(key, nil)) }

// DeleteSized removes a key whose value is large. Knowing about how large lets Pebble
// reclaim the space sooner.
func (b *Batch) DeleteSized(key Key, size int) {
	b.track(key, b.writes.DeleteSized(key, uint32(size), nil))
}

// DeletePrefix removes every key with the prefix. It slows reads until the next
// flush, so keep it for rare, large deletions.
func (b *Batch) DeletePrefix(prefix Key) {
	b.track(prefix, b.writes.DeleteRange(prefix, prefix.end(), nil))
}

// track records the slot of a key that the batch writes, and keeps the first error. A key of
// another shard is an error.
func (b *Batch) track(key Key, err error) {
	slot := key.slot()
	if slot.Shard() != b.shard {
		err = fmt.Errorf("a key of shard %d in an update of shard %d", slot.Shard(), b.shard)
	}
	if !bytes.HasPrefix(key, b.tenantPrefix) {
		err = ErrOtherTenant
	}
	if b.err == nil {
		b.err = err
	}
	if !slices.Contains(b.slots, slot) {
		b.slots = append(b.slots, slot)
	}
}
