package persistence

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
)

// ErrOtherTenant is returned for a write or a purge outside a TenantStore's tenant.
var ErrOtherTenant = errors.New("the key belongs to another tenant")

// TenantStore is the part of a Store that one tenant owns. Its snapshots and batches
// read no other tenant's keys, and writing one fails the whole update.
type TenantStore struct {
	store *Store
	slot  ident.Slot
	keys  Range
}

// ForTenant returns the tenant's part of the store. It does no I/O.
func (s *Store) ForTenant(tenant ident.ID) *TenantStore {
	return &TenantStore{s, tenant.Slot(), TenantKey(tenant).Range()}
}

// SnapshotNoWait returns a snapshot of the tenant's keys. Nothing read from it may be
// reported before its WaitDurable returns.
func (t *TenantStore) SnapshotNoWait() *Snapshot {
	snapshot := t.store.SnapshotNoWait(t.slot)
	snapshot.source = tenantReader{snapshot.source, t.keys}
	return snapshot
}

// Read calls use with a snapshot of the tenant's keys, in which everything is durable.
func (t *TenantStore) Read(ctx context.Context, use func(Reader) error) error {
	snapshot := t.SnapshotNoWait()
	defer snapshot.Close()
	if err := snapshot.WaitDurable(ctx); err != nil {
		return err
	}
	return use(snapshot)
}

// Update commits what build puts in the batch, as Store.Update does.
func (t *TenantStore) Update(ctx context.Context, build func(*Batch) error) error {
	return t.store.Update(ctx, t.slot.Shard(), func(b *Batch) error {
		b.source, b.tenantPrefix = tenantReader{b.source, t.keys}, t.keys.First
		return build(b)
	})
}

// PurgeRanges takes the tenant's deleted keys off the disk, as Store.PurgeRanges does.
func (t *TenantStore) PurgeRanges(ctx context.Context, ranges ...Range) error {
	for _, r := range ranges {
		if bytes.Compare(r.First, t.keys.First) < 0 || bytes.Compare(r.End, t.keys.End) > 0 {
			return ErrOtherTenant
		}
	}
	return t.store.PurgeRanges(ctx, ranges...)
}

// tenantReader hides the keys outside one tenant's range.
type tenantReader struct {
	pebble.Reader
	keys Range
}

func (r tenantReader) Get(key []byte) ([]byte, io.Closer, error) {
	if !bytes.HasPrefix(key, r.keys.First) {
		return nil, nil, pebble.ErrNotFound
	}
	return r.Reader.Get(key)
}

func (r tenantReader) NewIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	if options == nil {
		options = &pebble.IterOptions{LowerBound: r.keys.First, UpperBound: r.keys.End}
	}
	options.LowerBound, options.UpperBound = r.clamp(options.LowerBound), r.clamp(options.UpperBound)
	return r.Reader.NewIter(options)
}

// clamp moves a bound that lies outside the tenant's range to the nearer end of it.
func (r tenantReader) clamp(bound []byte) []byte {
	switch {
	case bytes.Compare(bound, r.keys.First) < 0:
		return r.keys.First
	case bytes.Compare(bound, r.keys.End) > 0:
		return r.keys.End
	}
	return bound
}
