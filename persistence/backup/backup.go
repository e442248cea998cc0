// Package backup writes and reads the backup file: each shard's keys and values, in
// compressed blocks. It imports persistence and protocol.
package backup

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// The layout. Fixed-size numbers are big-endian, and a checksum is the SHA-256 of
// every byte of the file before it.
//
//	file    magic, format version (4), block..., end mark
//	block   shard (1), length (4), a Zstandard frame of records, checksum
//	record  uvarint length, key, uvarint length, value
//
// The end mark is an empty block whose shard is endMark.
const (
	magic   = "callboard backup"
	endMark = 0xff
	// blockBytes is the size of the records after which a block ends.
	blockBytes = 1 << 20
)

// Source calls emit with each key of a shard, in order and as of one moment at which
// all of them are durable. emit keeps neither argument, and its error is returned.
type Source func(ctx context.Context, shard ident.Shard, emit func(key persistence.Key, value []byte) error) error

// Local returns the Source that reads a store which holds every shard.
func Local(store *persistence.Store) Source {
	return func(ctx context.Context, shard ident.Shard, emit func(persistence.Key, []byte) error) error {
		snapshot, err := store.SnapshotShard(ctx, shard)
		if err != nil {
			return err
		}
		defer snapshot.Close()
		return snapshot.ScanShard(shard, nil, emit)
	}
}

// Write writes a backup of every shard, holding one block in memory at a time. After an
// error, what it wrote has no end mark.
func Write(ctx context.Context, to io.Writer, source Source) error {
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
	if err != nil {
		return err
	}
	w := writer{to: to, sum: sha256.New(), compressor: compressor}
	if err := w.write(binary.BigEndian.AppendUint32([]byte(magic), persistence.FormatVersion)); err != nil {
		return err
	}
	for shard := range ident.Shard(ident.Shards) {
		if err := w.shard(ctx, shard, source); err != nil {
			return err
		}
	}
	return w.block(endMark, nil)
}

// writer encodes blocks, and keeps the running checksum.
type writer struct {
	to             io.Writer
	sum            hash.Hash
	compressor     *zstd.Encoder
	records, frame []byte
}

func (w *writer) shard(ctx context.Context, shard ident.Shard, source Source) error {
	err := source(ctx, shard, func(key persistence.Key, value []byte) error {
		w.records = appendField(appendField(w.records, key), value)
		if len(w.records) < blockBytes {
			return nil
		}
		return w.flush(ctx, shard)
	})
	if err != nil {
		return err
	}
	return w.flush(ctx, shard)
}

func appendField(records, field []byte) []byte {
	return append(binary.AppendUvarint(records, uint64(len(field))), field...)
}

func (w *writer) flush(ctx context.Context, shard ident.Shard) error {
	if ctx.Err() != nil || len(w.records) == 0 {
		return ctx.Err()
	}
	w.frame, w.records = w.compressor.EncodeAll(w.records, w.frame[:0]), w.records[:0]
	return w.block(byte(shard), w.frame)
}

func (w *writer) block(shard byte, frame []byte) error {
	if err := w.write(binary.BigEndian.AppendUint32([]byte{shard}, uint32(len(frame))), frame); err != nil {
		return err
	}
	return w.write(w.sum.Sum(nil))
}

func (w *writer) write(parts ...[]byte) error {
	for _, part := range parts {
		w.sum.Write(part)
		if _, err := w.to.Write(part); err != nil {
			return err
		}
	}
	return nil
}
