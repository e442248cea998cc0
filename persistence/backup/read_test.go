package backup_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/protocol/ident"
)

// fileWithBlock returns a backup of one block, with checksums that match.
func fileWithBlock(shard byte, frame []byte) []byte {
	file := binary.BigEndian.AppendUint32([]byte("callboard backup"), persistence.FormatVersion)
	for _, block := range [][]byte{append(binary.BigEndian.AppendUint32([]byte{shard}, uint32(len(frame))), frame...), {0xff, 0, 0, 0, 0}} {
		sum := sha256.Sum256(slices.Concat(file, block))
		file = slices.Concat(file, block, sum[:])
	}
	return file
}

func record(key persistence.Key, value string) []byte {
	return slices.Concat([]byte{byte(len(key))}, key, []byte{byte(len(value))}, []byte(value))
}

// The input stands in turn for a file, a frame and records, since no random file gets past a checksum.
func FuzzAFileIsReadOrRefusedWithAReason(f *testing.F) {
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	must(f, err)
	whole, _ := backupOf(f, 0, 20)
	a, b := record(persistence.TraceHeaders.Key(ident.Root(0), []byte("a")), "first"), record(persistence.TraceHeaders.Key(ident.Root(0), []byte("b")), "")
	f.Add(byte(0), whole)
	f.Add(byte(0), slices.Concat(a, b))
	f.Add(byte(ident.Shards), compressor.EncodeAll(a, nil))
	f.Fuzz(func(t *testing.T, shard byte, input []byte) {
		for _, file := range [][]byte{input, fileWithBlock(shard, input), fileWithBlock(shard, compressor.EncodeAll(input, nil))} {
			err := backup.Read(bytes.NewReader(file), func(key persistence.Key, _ []byte) error {
				if !bytes.Equal(file, input) && !key.InShard(ident.Shard(shard)) {
					t.Errorf("a block of shard %d gave the key %x", shard, key)
				}
				return nil
			})
			newer := len(file) >= 20 && binary.BigEndian.Uint32(file[16:]) > persistence.FormatVersion
			if err != nil && !newer && !errors.Is(err, backup.ErrNotBackup) && !errors.Is(err, backup.ErrTruncated) && !errors.Is(err, backup.ErrAltered) {
				t.Errorf("got %v", err)
			}
			if err == nil {
				must(t, backup.Verify(bytes.NewReader(file)))
			}
		}
	})
}
