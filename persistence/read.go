package persistence

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Reader reads records by key or by prefix. Snapshot, Cursor and Batch implement it. Keys
// and values passed to a callback are valid only until it returns. A callback's error ends
// the read and is returned, except for Stop. The store's own are ErrUnreadable or
// ErrDamaged.
type Reader interface {
	// View calls use with the key's value, if there is one.
	View(key Key, use func(value []byte) error) (found bool, err error)
	// Scan calls use for each key with the prefix, in order.
	Scan(prefix Key, use func(key Key, value []byte) error) error
	// ScanFrom is Scan without the keys before first.
	ScanFrom(prefix, first Key, use func(key Key, value []byte) error) error
}

// Stop ends a scan early without an error.
var Stop = errors.New("stop the scan") //nolint:errname,revive,staticcheck // Named as fs.SkipAll is.

// reader implements Reader on a Pebble database or snapshot.
type reader struct {
	source  pebble.Reader
	monitor *failureMonitor
}

func (r reader) View(key Key, use func([]byte) error) (bool, error) {
	value, closer, err := r.source.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, r.monitor.readError(err)
	}
	defer closer.Close()
	return true, use(value)
}

func (r reader) Scan(prefix Key, use func(Key, []byte) error) error {
	return r.ScanFrom(prefix, prefix, use)
}

func (r reader) ScanFrom(prefix, first Key, use func(Key, []byte) error) error {
	return r.scanRange(first, prefix.end(), use)
}

// ScanShard calls use for each key of a shard from first on, in order. A nil first starts at
// the shard's beginning.
func (r reader) ScanShard(shard ident.Shard, first Key, use func(Key, []byte) error) error {
	start, end := shardRange(shard)
	if first != nil {
		start = first
	}
	return r.scanRange(start, end, use)
}

func (r reader) scanRange(first, end Key, use func(Key, []byte) error) (err error) {
	iter, err := r.source.NewIter(&pebble.IterOptions{LowerBound: first, UpperBound: end})
	if err != nil {
		return r.monitor.readError(err)
	}
	defer func() { err = errors.Join(err, r.monitor.readError(iter.Close())) }()
	for iter.First(); iter.Valid(); iter.Next() {
		value, err := iter.ValueAndErr()
		if err = r.monitor.readError(err); err == nil {
			err = use(iter.Key(), value)
		}
		if errors.Is(err, Stop) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Get returns a copy of the key's value, or nil.
func Get(r Reader, key Key) (value []byte, err error) {
	_, err = r.View(key, func(stored []byte) error {
		value = bytes.Clone(stored)
		return nil
	})
	return value, err
}

// Any reports whether some key has the prefix.
func Any(r Reader, prefix Key) (found bool, err error) {
	err = r.Scan(prefix, func(Key, []byte) error {
		found = true
		return Stop
	})
	return found, err
}

// Load reads a record that Batch.Put stored.
func Load[Record any](r Reader, key Key) (record Record, found bool, err error) {
	found, err = r.View(key, func(value []byte) error { return decode(key, value, &record) })
	return record, found, err
}

// LoadAll reads the records under a prefix, in key order.
func LoadAll[Record any](r Reader, prefix Key) (records []Record, err error) {
	err = r.Scan(prefix, func(key Key, value []byte) error {
		records = append(records, *new(Record))
		return decode(key, value, &records[len(records)-1])
	})
	return records, err
}

func decode(key Key, value []byte, into any) error {
	if err := wire.Unmarshal(value, into); err != nil {
		return Damaged(fmt.Errorf("stored record %x: %w", []byte(key), err))
	}
	return nil
}
