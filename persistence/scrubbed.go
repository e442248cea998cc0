package persistence

import (
	"strconv"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
)

func scrubbedKey(shard ident.Shard) Key { return append(positionKey(shard), 's') }

// Scrubbed returns the sequence up to which this node's files of a shard's log are
// known to hold no record. It is zero if they have never been emptied.
func (s *Store) Scrubbed(shard ident.Shard) (uint64, error) {
	seq, _, err := Load[uint64](reader{s.db, s.monitor}, scrubbedKey(shard))
	return seq, err
}

// SetScrubbed records that this node's files of a shard's log hold no record up to seq.
// Losing it in a crash only repeats a scrub.
func (s *Store) SetScrubbed(shard ident.Shard, seq uint64) error {
	return s.writeLocal(pebble.NoSync, func(b *pebble.Batch) error {
		return b.Set(scrubbedKey(shard), strconv.AppendUint(nil, seq, 10), nil)
	})
}
