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
	fragmentEntry        // A fragment of a large batch: the batch's id, the fragment's number and its bytes.
	commitEntry          // The id of a batch whose fragments have all been applied.
	resetEntry           // Drops the fragments that an earlier owner never committed.
)

// fragmentKeyLen is the length of the batch id and the fragment number that start a
// fragmentEntry.
const fragmentKeyLen = len(ident.ID{}) + 8

// ResetEntry is the log entry that a shard's new owner appends first. It drops the fragments
// of any batch that the previous owner left unfinished.
var ResetEntry = []byte{resetEntry}

var errBadEntry = errors.New("an entry of the log is malformed")

// Entries encodes the batch as entries of a shard's log, each of about size bytes at most,
// to be appended one after another. The batch takes effect whole, with the last.
func (b *Batch) Entries(size int) (entries [][]byte) {
	writes := b.writes.Repr()
	if len(writes) <= size {
		return [][]byte{append([]byte{batchEntry}, writes...)}
	}
	name := ident.New(0)
	for fragment := range slices.Chunk(writes, size) {
		entries = append(entries, slices.Concat([]byte{fragmentEntry}, name[:], Number(uint64(len(entries))), fragment))
	}
	return append(entries, append([]byte{commitEntry}, name[:]...))
}

// applyEntry adds the writes of one log entry to b. The fragments that the entry commits or
// drops are read from the store.
func applyEntry(b *pebble.Batch, store Reader, shard ident.Shard, entry []byte) error {
	if len(entry) == 0 {
		return errBadEntry
	}
	fragments := staged.Key(ident.Root(shard.FirstSlot()))
	switch kind, body := entry[0], entry[1:]; kind {
	case batchEntry:
		return addBatch(b, store, shard, body)
	case fragmentEntry:
		if len(body) < fragmentKeyLen {
			return errBadEntry
		}
		return b.Set(slices.Concat(fragments, body[:fragmentKeyLen]), body[fragmentKeyLen:], nil)
	case commitEntry:
		var writes []byte
		err := store.Scan(slices.Concat(fragments, body), func(key Key, fragment []byte) error {
			writes = append(writes, fragment...)
			return b.DeleteSized(key, uint32(len(fragment)), nil)
		})
		if err != nil {
			return err
		}
		return addBatch(b, store, shard, writes)
	case resetEntry:
		return store.Scan(fragments, func(key Key, _ []byte) error { return b.Delete(key, nil) })
	default:
		return fmt.Errorf("an entry of kind %d, which a later release wrote", kind)
	}
}

// addBatch validates an encoded batch and adds its writes to b. It accepts only what a Batch
// of the shard can hold. Pebble takes a malformed batch for a fault of its own, which would
// halt every replica, and again at each start.
func addBatch(b *pebble.Batch, store Reader, shard ident.Shard, writes []byte) (err error) {
	defer func() {
		if recover() != nil { // Pebble's reader panics on a batch that ends where a length is due.
			err = errBadEntry
		}
	}()
	var batch pebble.Batch
	if err := batch.SetRepr(writes); err != nil {
		return errors.Join(errBadEntry, err)
	}
	first, end := shardRange(shard)
	for r, count := batch.Reader(), uint32(0); ; count++ {
		kind, key, value, more, err := r.Next()
		if err == nil && !more && count == batch.Count() {
			return b.Apply(&batch, nil)
		}
		var valid bool
		switch kind {
		case pebble.InternalKeyKindSet, pebble.InternalKeyKindDelete, pebble.InternalKeyKindDeleteSized:
			valid = Key(key).InShard(shard)
		case pebble.InternalKeyKindRangeDelete:
			valid = bytes.Compare(first, key) <= 0 && bytes.Compare(key, value) < 0 && bytes.Compare(value, end) <= 0
		}
		if !more || !valid {
			return errors.Join(errBadEntry, err)
		}
		if kind == pebble.InternalKeyKindDelete {
			if err := queueFollowerPurge(b, store, key); err != nil {
				return err
			}
		}
	}
}
