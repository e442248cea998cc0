package index

import (
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index/column"
)

const (
	// MaxStoredText is the length in bytes of the longest text that a column holds. Longer
	// text becomes column.Unstored.
	MaxStoredText = 256

	// maxKeyedColumns bounds a segment's keyed columns at each level, and so the memory that
	// keys take when every span has its own.
	maxKeyedColumns = 16 << 10
	// overflowColumn has a value in each row that had one for a column that was left out.
	overflowColumn = ""

	// An encoded column of ownBlockSize or more is compressed alone. Smaller ones share blocks
	// of about sharedBlockSize.
	ownBlockSize    = 4 << 10
	sharedBlockSize = 32 << 10
)

// isKeyed reports whether a column is named after a key that a sender chose, as
// "attributes.tenant" is. The other columns are few, and are never left out.
func isKeyed(name string) bool { return strings.Contains(name, ".") }

// columnSet collects the columns of one level for a Builder.
type columnSet struct {
	byName map[string]*column.Writer
	keyed  int
}

// add gives a row a value in the named column.
func (s *columnSet) add(name string, row uint32, v column.Value) {
	if v.Kind == column.Null {
		return
	}
	if len(v.Text) > MaxStoredText {
		v = column.Value{Kind: column.Unstored}
	}
	w := s.byName[name]
	if w == nil {
		if isKeyed(name) && (s.keyed == maxKeyedColumns || len(name) > maxColumnName) {
			s.markOverflow(row)
			return
		}
		if s.byName == nil {
			s.byName = map[string]*column.Writer{}
		}
		w = new(column.Writer)
		s.byName[strings.Clone(name)] = w
		s.keyed += boolToInt(isKeyed(name))
	}
	w.Add(row, v)
}

// maxColumnName is the length in bytes of the longest name that gets a column.
const maxColumnName = 512

func (s *columnSet) markOverflow(row uint32) {
	if w := s.byName[overflowColumn]; w == nil || w.Rows()[w.Len()-1] != row {
		s.add(overflowColumn, row, column.OfBool(true))
	}
}

// writeTo encodes the columns.
func (s *columnSet) writeTo(w *columnBlockWriter, level column.Level) {
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		w.add(level, name, s.byName[name], false)
	}
}

// Columns are compressed with Zstandard. These options cannot fail.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(1<<30))
)

// columnBlockWriter encodes a segment's columns into compressed blocks, and lists them in a
// directory. The zero value is ready to use.
type columnBlockWriter struct {
	directory columnDirectory
	blocks    [][]byte
	largest   int // The bytes of the largest column, before compression.

	shared      []byte // The shared block that is being filled.
	sharedBlock int    // Its place in blocks.
	// blockByHash finds the block of an identical column. Many fields equal the attribute that
	// they come from.
	blockByHash map[xxh3.Uint128]int
	encoded     []byte
}

// add encodes a column, unless it is empty. A level's columns must come in order of name.
func (w *columnBlockWriter) add(level column.Level, name string, values *column.Writer, partial bool) {
	if values.Len() == 0 {
		return
	}
	w.encoded = values.AppendEncoded(w.encoded[:0])
	w.largest = max(w.largest, len(w.encoded))
	entry := columnEntry{name: name, values: uint32(values.Len()), partial: uint8(boolToInt(partial)), size: uint32(len(w.encoded))}
	if len(w.encoded) >= ownBlockSize {
		entry.block = uint32(w.addOwnBlock())
	} else {
		entry.block, entry.offset = w.addToSharedBlock()
	}
	w.directory[level] = append(w.directory[level], entry)
}

func (w *columnBlockWriter) addOwnBlock() (block int) {
	hash := xxh3.Hash128(w.encoded)
	block, found := w.blockByHash[hash]
	if !found {
		if w.blockByHash == nil {
			w.blockByHash = map[xxh3.Uint128]int{}
		}
		block = len(w.blocks)
		w.blockByHash[hash], w.blocks = block, append(w.blocks, compress(w.encoded))
	}
	return block
}

func (w *columnBlockWriter) addToSharedBlock() (block, offset uint32) {
	if len(w.shared) >= sharedBlockSize {
		w.flushSharedBlock()
	}
	if len(w.shared) == 0 {
		w.sharedBlock, w.blocks = len(w.blocks), append(w.blocks, nil)
	}
	offset = uint32(len(w.shared))
	w.shared = append(w.shared, w.encoded...)
	return uint32(w.sharedBlock), offset
}

func (w *columnBlockWriter) flushSharedBlock() {
	if len(w.shared) > 0 {
		w.blocks[w.sharedBlock], w.shared = compress(w.shared), w.shared[:0]
	}
}

// finish returns the blocks, the last of which is the directory.
func (w *columnBlockWriter) finish() [][]byte {
	w.flushSharedBlock()
	var c codec
	w.directory.code(&c)
	return append(w.blocks, compress(c.data))
}

func compress(data []byte) []byte { return compressor.EncodeAll(data, make([]byte, 0, len(data)/4)) }
