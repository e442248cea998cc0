package persistence

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
)

// queuePurge records work for Purge. what is a shard's number or a tenant's prefix, and
// ranges is what EncodeRanges gave, if that is known. Each record has a key of its own, so
// that Purge never drops one that was added while it worked.
func queuePurge(b *pebble.Batch, what, ranges []byte) error {
	unique := ident.New(0)
	return b.Set(localKey(purges, what, unique[:]), ranges, nil)
}

// queueFollowerPurge queues a purge on this node if deleted, a key that the shard's owner
// has deleted, shows that the owner has finished the same purge on its own disk.
func queueFollowerPurge(b *pebble.Batch, store Reader, deleted Key) error {
	switch table := deleted.Table(); {
	case table == Removals:
		ranges, _ := Get(store, deleted) // If it cannot be read, all of the tenant is purged.
		return queuePurge(b, deleted[:tenantPrefixLen], ranges)
	case table == Erasures && len(deleted.Suffix()) == len(ident.ID{}):
		return queuePurge(b, TenantKey(ident.ID(deleted.Suffix())), nil)
	}
	return nil
}

// queueFragmentPurge has Purge cover the fragments in which a shard's large batches arrived.
// They are deleted as each batch takes effect, but are copies of what it wrote.
func queueFragmentPurge(b *pebble.Batch, shard ident.Shard) error {
	root := ident.Root(shard.FirstSlot())
	return queuePurge(b, TenantKey(root), EncodeRanges([]Range{staged.Key(root).Range()}))
}

// MaxPurgeRanges is about the most ranges that a caller of PurgeRanges should gather
// for one call, which bounds its memory.
const MaxPurgeRanges = 100_000

// pendingPurge is the queued work for one tenant or shard: the queue's keys, and the ranges
// to purge.
type pendingPurge struct {
	keys   []Key
	ranges []Range
}

// Purge takes off this node's disk the data that Apply or ClearShard has deleted for good.
// A tenant whose purge fails does not hold up the others, and is tried at the next call.
func (s *Store) Purge(ctx context.Context) error {
	defer s.monitor.haltOnPanic()
	pending := map[string]pendingPurge{}
	err := reader{s.db, s.monitor}.Scan(localKey(purges), func(key Key, value []byte) error {
		what := key.Suffix()[:len(key.Suffix())-len(ident.ID{})]
		if p := pending[string(what)]; len(p.ranges) < MaxPurgeRanges {
			pending[string(what)] = pendingPurge{append(p.keys, bytes.Clone(key)), append(p.ranges, queuedRanges(what, value)...)}
		}
		return nil
	})
	for _, p := range pending {
		failure := s.PurgeRanges(ctx, p.ranges...)
		for n := 0; n < len(p.keys) && failure == nil; n++ {
			failure = s.db.Delete(p.keys[n], pebble.NoSync)
		}
		err = cmp.Or(err, failure)
	}
	return err
}

// queuedRanges returns the ranges that the arguments of queuePurge stand for.
func queuedRanges(what, value []byte) []Range {
	if len(what) == 1 {
		first, end := shardRange(ident.Shard(what[0]))
		return []Range{{first, end}}
	}
	ranges, _ := DecodeRanges(Key(what).Tenant(), value)
	return ranges
}
