// Package replica keeps one node's copy of a shard in step with the shard's log, and appends
// to that log for its owner. A record holds the writes themselves, so followers compute
// nothing. It imports bus, persistence and protocol.
package replica

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence"
)

// A record is its format version (1 byte); its sequence, its owner's epoch and the
// previous record's hash (8 bytes each); and entries, each after its length (4 bytes).
const (
	recordVersion    = 1
	recordHeaderSize = 25
)

// ErrDetached means that the log no longer leads on from this copy: it has been trimmed
// past it, or is not the log that the copy was made from.
var ErrDetached = errors.New("the copy does not join the log")

// encode returns the record that holds the entries and follows a position.
func encode(after persistence.Position, epoch uint64, entries [][]byte) []byte {
	size := recordHeaderSize
	for _, entry := range entries {
		size += 4 + len(entry)
	}
	record := append(make([]byte, 0, size), recordVersion)
	for _, n := range [...]uint64{after.Seq + 1, epoch, after.Hash} {
		record = binary.BigEndian.AppendUint64(record, n)
	}
	for _, entry := range entries {
		record = append(binary.BigEndian.AppendUint32(record, uint32(len(entry))), entry...)
	}
	return record
}

// decode checks that a record follows a position, and returns the position after it.
func decode(record []byte, after persistence.Position) (at persistence.Position, entries [][]byte, err error) {
	if len(record) < recordHeaderSize || record[0] != recordVersion {
		return at, nil, fmt.Errorf("record %d is of a format that this build does not read: upgrade this node", after.Seq+1)
	}
	if binary.BigEndian.Uint64(record[1:]) != after.Seq+1 || binary.BigEndian.Uint64(record[17:]) != after.Hash {
		return at, nil, ErrDetached
	}
	for rest := record[recordHeaderSize:]; len(rest) > 0; {
		if len(rest) <= 4 || uint64(binary.BigEndian.Uint32(rest)) > uint64(len(rest)-4) {
			return at, nil, fmt.Errorf("record %d is damaged", after.Seq+1)
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		entries, rest = append(entries, rest[4:end:end]), rest[end:]
	}
	return persistence.Position{Seq: after.Seq + 1, Hash: xxh3.Hash(record), Erased: after.Erased}, entries, nil
}

// epochOf returns the epoch of a record that decode has accepted.
func epochOf(record []byte) uint64 { return binary.BigEndian.Uint64(record[9:]) }
