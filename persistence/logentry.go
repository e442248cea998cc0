package persistence

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
)

// The kinds of entry in a shard's log, which is its first byte.
const (
	batchEntry    = iota // A batch.
	fragmentEntry        // A piece of a large batch: its name and number, and the piece.
	commitEntry          // The name of a batch whose pieces have all been applied.
	resetEntry           // Drops the pieces that an earlier owner never published.
)

const fragmentKeyLen = len(ident.ID{}) + 8

// ResetEntry is the first entry of each owner of a shard.
var ResetEntry = []byte{resetEntry}

var errBadEntry = errors.New("an entry of the log is malformed")

// Entries returns the batch as entries of about size bytes at most, to be appended
// one after another. The batch takes effect whole, with the last.
func (b *Batch) Entries(size int) (entries [][]byte) {
	effects := b.writes.Repr()
	if len(effects) <= size {
		return [][]byte{append([]byte{batchEntry}, effects...)}
	}
	name := ident.New(0)
	for piece := range slices.Chunk(effects, size) {
		entries = append(entries, slices.Concat([]byte{fragmentEntry}, name[:], Number(uint64(len(entries))), piece))
	}
	return append(entries, append([]byte{commitEntry}, name[:]...))
}

// applyEntry adds what an entry does to a batch. The pieces that it publishes or drops
// are those in the store.
func applyEntry(b *pebble.Batch, store Reader, shard ident.Shard, entry []byte) error {
	if len(entry) == 0 {
		return errBadEntry
	}
	pieces := staged.Key(ident.Root(shard.FirstSlot()))
	switch kind, body := entry[0], entry[1:]; kind {
	case batchEntry:
		return addBatch(b, store, shard, body)
	case fragmentEntry:
		if len(body) < fragmentKeyLen {
			return errBadEntry
		}
		return b.Set(slices.Concat(pieces, body[:fragmentKeyLen]), body[fragmentKeyLen:], nil)
	case commitEntry:
		var effects []byte
		err := store.Scan(slices.Concat(pieces, body), func(key Key, piece []byte) error {
			effects = append(effects, piece...)
			return b.DeleteSized(key, uint32(len(piece)), nil)
		})
		if err != nil {
			return err
		}
		return addBatch(b, store, shard, effects)
	case resetEntry:
		return store.Scan(pieces, func(key Key, _ []byte) error { return b.Delete(key, nil) })
	default:
		return fmt.Errorf("an entry of kind %d, which a later release wrote", kind)
	}
}

// addBatch admits only what a Batch of the shard can hold. Pebble takes a malformed
// batch for a fault of its own, which would halt every replica, and again at each start.
func addBatch(b *pebble.Batch, store Reader, shard ident.Shard, effects []byte) (err error) {
	defer func() {
		if recover() != nil { // Pebble's reader panics on a batch that ends where a length is due.
			err = errBadEntry
		}
	}()
	var batch pebble.Batch
	if err := batch.SetRepr(effects); err != nil {
		return errors.Join(errBadEntry, err)
	}
	first, end := shardRange(shard)
	for r, count := batch.Reader(), uint32(0); ; count++ {
		kind, key, value, more, err := r.Next()
		if err == nil && !more && count == batch.Count() {
			return b.Apply(&batch, nil)
		}
		var sound bool
		switch kind {
		case pebble.InternalKeyKindSet, pebble.InternalKeyKindDelete, pebble.InternalKeyKindDeleteSized:
			sound = Key(key).InShard(shard)
		case pebble.InternalKeyKindRangeDelete:
			sound = bytes.Compare(first, key) <= 0 && bytes.Compare(key, value) < 0 && bytes.Compare(value, end) <= 0
		}
		if !more || !sound {
			return errors.Join(errBadEntry, err)
		}
		if kind == pebble.InternalKeyKindDelete {
			if err := queueFollowerPurge(b, store, key); err != nil {
				return err
			}
		}
	}
}
