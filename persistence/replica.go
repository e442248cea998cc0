package persistence

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// In a cluster, a shard's log decides what is written, and each node that holds the
// shard applies the log's entries to its own store. The log is what makes them
// durable, so they are applied without an fsync.

// Position is how much of a shard's log a store has applied. It is written in the
// same batch as what it counts.
type Position struct {
	Seq uint64 `json:"seq"`
	// Hash is that of the record at Seq. At 0 it is the Digest of the data that the
	// shard had before there was a log.
	Hash uint64 `json:"hash"`
	// Erased is the sequence of the last record with which the owner finished a purge.
	// The records up to it may hold deleted data, so the log must not keep them.
	Erased uint64 `json:"erased,omitzero"`
	// Partial means that a copy is being installed, and the data is not usable.
	Partial bool `json:"partial,omitzero"`
}

func positionKey(shard ident.Shard) Key { return localKey(positions, []byte{byte(shard)}) }

// Position returns how much of a shard's log this store has applied. It reports false for a
// shard that has never been part of a cluster here.
func (s *Store) Position(shard ident.Shard) (Position, bool, error) {
	return Load[Position](reader{s.db, s.monitor}, positionKey(shard))
}

// InCluster reports whether the store holds replicas.
func (s *Store) InCluster() (bool, error) { return Any(reader{s.db, s.monitor}, localKey(positions)) }

// WithCommitter returns a handle on the store whose updates go to the committer. That must
// Apply a batch only once it is durable, so readers have nothing to wait for. The
// handle's Reserve also asks the other replicas for room.
func (s *Store) WithCommitter(committer Committer, replicas Replicas) *Store {
	handle := *s
	handle.committer, handle.inFlight = committer, nil
	handle.Reserve = &Reserve{diskSpace: s.Reserve.diskSpace, replicas: replicas}
	return &handle
}

// Apply applies one record of a shard's log, whole or not at all. It stores the
// position after the record and returns it, with Erased moved if the record ends a purge.
func (s *Store) Apply(shard ident.Shard, at Position, entries [][]byte) (Position, error) {
	err := s.writeLocal(pebble.NoSync, func(b *pebble.Batch) error {
		for _, entry := range entries {
			if err := applyEntry(b, reader{s.db, s.monitor}, shard, entry); err != nil {
				return err
			}
		}
		if endsPurge(b) {
			at.Erased = at.Seq
			if err := queueFragmentPurge(b, shard); err != nil {
				return err
			}
		}
		return setPosition(b, shard, at)
	})
	return at, err
}

// endsPurge reports whether a batch deletes a record that stood for a pending purge.
func endsPurge(b *pebble.Batch) bool {
	for r := b.Reader(); ; {
		kind, key, _, more, _ := r.Next() // applyEntry has checked the batch.
		if !more {
			return false
		}
		if kind == pebble.InternalKeyKindDelete && (Key(key).Table() == Removals || Key(key).Table() == Erasures) {
			return true
		}
	}
}

// Sync makes all that has been applied durable here.
func (s *Store) Sync() error {
	defer s.monitor.haltOnPanic()
	return s.db.LogData(nil, pebble.Sync)
}

// ClearShard deletes a shard's data, and marks its position as Partial.
func (s *Store) ClearShard(shard ident.Shard) error {
	return s.writeLocal(pebble.Sync, func(b *pebble.Batch) error {
		first, end := shardRange(shard)
		return errors.Join(b.DeleteRange(first, end, nil), queuePurge(b, []byte{byte(shard)}, nil), setPosition(b, shard, Position{Partial: true}))
	})
}

// SetPosition durably records how much of the log a shard's data reflects.
func (s *Store) SetPosition(shard ident.Shard, at Position) error {
	return s.writeLocal(pebble.Sync, func(b *pebble.Batch) error { return setPosition(b, shard, at) })
}

func setPosition(b *pebble.Batch, shard ident.Shard, at Position) error {
	value, err := wire.Marshal(at)
	return errors.Join(err, b.Set(positionKey(shard), value, nil))
}

// writeLocal commits a batch to this node's database alone, bypassing the committer.
func (s *Store) writeLocal(options *pebble.WriteOptions, build func(*pebble.Batch) error) error {
	b := s.db.NewBatch()
	defer b.Close()
	if err := build(b); err != nil {
		return err
	}
	defer s.monitor.haltOnPanic()
	return s.db.Apply(b, options)
}
