package persistence

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// lastKey sorts after every stored key, so it is within the bounds of no file.
var lastKey = localKey(0xfe)

// commitNoOp commits a batch that leaves no record, even in a flushed file, and
// returns its sequence number.
func (s *Store) commitNoOp() (pebble.SeqNum, error) {
	b := s.db.NewBatch()
	defer b.Close()
	err := errors.Join(b.Set(lastKey, nil, nil), b.SingleDelete(lastKey, nil), s.db.Apply(b, pebble.NoSync))
	return b.SeqNum(), err
}

// flush writes the memtables to files, which lets Pebble remove their write-ahead logs.
//
// It does not call DB.Flush, which ends the process with a fatal unlock error if the
// next log cannot be created. A compaction of a key in the memtable flushes too, and
// fails with a panic that haltOnPanic can catch.
func (s *Store) flush(ctx context.Context) error {
	if _, err := s.commitNoOp(); err != nil {
		return err
	}
	return s.db.Compact(ctx, lastKey, lastKey.end(), false)
}
