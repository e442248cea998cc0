package persistence

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/protocol/ident"
)

// Transfer reads one shard as it stood at one position, a page at a time, to copy it to
// another node. It is not safe for concurrent use, and must be closed.
type Transfer struct {
	Position Position

	snapshot *Snapshot
	shard    ident.Shard
	next     Key
}

// Page is some of a shard's records, as pairs of a key and a value.
type Page [][2][]byte

// Transfer starts a transfer of the shard as it is now.
func (s *Store) Transfer(shard ident.Shard) (*Transfer, error) {
	t := &Transfer{snapshot: s.SnapshotNoWait(shard.FirstSlot()), shard: shard}
	var err error
	if t.Position, _, err = Load[Position](t.snapshot, positionKey(shard)); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// ShardSize estimates the bytes that a copy of the shard takes on disk. Recent writes
// are not counted.
func (s *Store) ShardSize(shard ident.Shard) (int64, error) {
	size, err := s.db.EstimateDiskUsage(shardRange(shard))
	return int64(size), err
}

// Next returns about size bytes of records, and none after the last.
func (t *Transfer) Next(size int) (page Page, err error) {
	err = t.snapshot.ScanShard(t.shard, t.next, func(key Key, value []byte) error {
		page = append(page, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
		size -= len(key) + len(value)
		if size <= 0 {
			return Stop
		}
		return nil
	})
	if len(page) > 0 {
		t.next = append(bytes.Clone(page[len(page)-1][0]), 0)
	}
	return page, err
}

// Digest hashes the whole shard. It is zero for an empty one.
func (t *Transfer) Digest(ctx context.Context) (digest uint64, err error) {
	err = t.snapshot.ScanShard(t.shard, nil, func(key Key, value []byte) error {
		digest = xxh3.HashSeed(value, xxh3.HashSeed(key, digest))
		return ctx.Err()
	})
	return digest, err
}

// Close releases the snapshot.
func (t *Transfer) Close() { t.snapshot.Close() }

// InstallPage stores one page of a transfer. Call ClearShard before the first page, and
// SetPosition after the last.
func (s *Store) InstallPage(shard ident.Shard, page Page) error {
	return s.writeLocal(pebble.NoSync, func(b *pebble.Batch) (err error) {
		for _, record := range page {
			if !Key(record[0]).InShard(shard) {
				return fmt.Errorf("a key of another shard in a copy of shard %d", shard)
			}
			err = errors.Join(err, b.Set(record[0], record[1], nil))
		}
		return err
	})
}
