package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// The reasons for which a file is refused, beside a newer format.
var (
	ErrNotBackup = errors.New("it is not a Callboard backup")
	ErrTruncated = errors.New("the backup is cut short")
	ErrAltered   = errors.New("the backup has been altered")
)

// maxBlockBytes is above the largest value that the store holds.
const maxBlockBytes = 1 << 30

// Verify reads a backup to its end, and returns nil if it is whole.
func Verify(from io.Reader) error {
	return eachBlock(from, func(ident.Shard, []byte) error { return nil })
}

// Load writes a backup into an empty store. After an error the store holds a part
// of it, and must be thrown away.
func Load(ctx context.Context, from io.Reader, store *persistence.Store) error {
	err := store.Import(ctx, func(emit func(persistence.Key, []byte) error) error { return Read(from, emit) })
	if errors.Is(err, persistence.ErrOutOfOrder) {
		return fmt.Errorf("%w: %w", ErrAltered, err)
	}
	return err
}

// Read calls use with each record of a backup. Both arguments are valid only until it returns.
func Read(from io.Reader, use func(key persistence.Key, value []byte) error) error {
	decompressor, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockBytes))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	var records []byte
	return eachBlock(from, func(shard ident.Shard, frame []byte) (err error) {
		if records, err = decompressor.DecodeAll(frame, records[:0]); err != nil {
			return fmt.Errorf("%w: %w", ErrAltered, err)
		}
		return eachRecord(shard, records, use)
	})
}

// eachRecord calls use with each record of a decompressed block.
func eachRecord(shard ident.Shard, records []byte, use func(persistence.Key, []byte) error) error {
	for len(records) > 0 {
		key, rest, _ := cutField(records)
		value, rest, whole := cutField(rest)
		if !whole || !persistence.Key(key).InShard(shard) {
			return fmt.Errorf("%w: a record of shard %d is malformed", ErrAltered, shard)
		}
		if err := use(key, value); err != nil {
			return err
		}
		records = rest
	}
	return nil
}

// cutField splits a length-prefixed field off the front of records.
func cutField(records []byte) (field, rest []byte, whole bool) {
	length, size := binary.Uvarint(records)
	if size <= 0 || length > uint64(len(records)-size) {
		return nil, nil, false
	}
	return records[size:][:length], records[size:][length:], true
}

// eachBlock calls use with each block's compressed frame, once its checksum has matched.
func eachBlock(from io.Reader, use func(shard ident.Shard, frame []byte) error) error {
	r := reader{from: from, sum: sha256.New()}
	if err := r.header(); err != nil {
		return err
	}
	for {
		shard, frame, err := r.block()
		if err != nil {
			return err
		}
		if shard == endMark {
			return r.end()
		}
		if err := use(ident.Shard(shard), frame); err != nil {
			return err
		}
	}
}

// reader decodes blocks, and keeps the running checksum.
type reader struct {
	from          io.Reader
	sum           hash.Hash
	offset        int64
	buffer, spare bytes.Buffer
}

// next returns what it could read of n bytes, valid until the next call. Its buffer
// grows with what arrives, so a damaged length allocates nothing by itself.
func (r *reader) next(n int64) ([]byte, error) {
	r.buffer.Reset()
	read, err := io.CopyN(&r.buffer, r.from, n)
	r.sum.Write(r.buffer.Bytes())
	r.offset += read
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: it has no end mark after %d bytes", ErrTruncated, r.offset)
	}
	return r.buffer.Bytes(), err
}

func (r *reader) header() error {
	header, err := r.next(int64(len(magic)) + 4)
	if !strings.HasPrefix(magic, string(header[:min(len(header), len(magic))])) {
		return ErrNotBackup
	}
	if err != nil {
		return err
	}
	return persistence.CheckVersion(int(binary.BigEndian.Uint32(header[len(magic):])))
}

func (r *reader) block() (shard byte, frame []byte, err error) {
	start := r.offset
	head, err := r.next(5)
	if err != nil {
		return 0, nil, err
	}
	shard, length := head[0], int64(binary.BigEndian.Uint32(head[1:]))
	if length > maxBlockBytes {
		return 0, nil, fmt.Errorf("%w: the block at byte %d has an impossible length", ErrAltered, start)
	}
	if frame, err = r.next(length); err != nil {
		return 0, nil, err
	}
	r.buffer, r.spare = r.spare, r.buffer // The frame outlives the next read.
	want := r.sum.Sum(nil)
	got, err := r.next(sha256.Size)
	r.buffer, r.spare = r.spare, r.buffer
	if err == nil && !bytes.Equal(got, want) {
		err = fmt.Errorf("%w: the checksum of the block at byte %d does not match", ErrAltered, start)
	}
	return shard, frame, err
}

// end checks that nothing follows the end mark.
func (r *reader) end() error {
	switch _, err := r.next(1); {
	case err == nil:
		return fmt.Errorf("%w: there is data after its end mark", ErrAltered)
	case !errors.Is(err, ErrTruncated):
		return err
	}
	return nil
}
