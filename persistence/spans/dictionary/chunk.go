// Package dictionary stores the text that a project's traces repeat once. A dictionary is a
// numbered list of entries, and a chunk is encoded as references to entries and the literal
// bytes between them.
//
// A chunk refers only to whole entries, and holds every byte of each. So the entries that no
// chunk refers to are exactly the text that must leave the disk, and they can be removed
// without rewriting any chunk. A Zstandard dictionary allows neither.
//
// The package has no I/O, and imports only protocol packages.
package dictionary

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/callboard/callboard/protocol/otlp"
)

// ID identifies one of a project's dictionaries.
type ID uint64

// The layout of an encoded chunk. Neither kind is the first byte of a Zstandard frame or of
// an uncompressed chunk. Numbers are uvarints, except for the id.
//
//	chunk      kind, id (8 bytes), len(references), references, packed literals
//	reference  zigzag(entry - previous entry - 1) << 1 | hasLiteral, then the literal's length
//
// A reference's literal comes before its entry, and the remaining literals end the chunk.
const (
	chunkKind  = 1
	headerSize = 1 + 8
)

var (
	// ErrMalformed means that stored bytes are not what this package wrote.
	ErrMalformed = errors.New("a chunk or its dictionary is malformed")
	// ErrMissingEntry means that a chunk refers to an entry that the Entries lack.
	ErrMissingEntry = errors.New("a chunk refers to text that its dictionary does not have")
)

// Of returns the dictionary that a stored chunk refers to, if there is one.
func Of(chunk []byte) (id ID, shared bool) {
	if len(chunk) < headerSize || chunk[0] != chunkKind {
		return 0, false
	}
	return ID(binary.BigEndian.Uint64(chunk[1:])), true
}

// reference stands for some literal bytes and then an entry.
type reference struct{ literal, entry int }

// appendChunk appends the encoding of a chunk.
func appendChunk(chunk []byte, id ID, references []reference, literals []byte) []byte {
	list, previous := make([]byte, 0, 3*len(references)), -1
	for _, r := range references {
		step := int64(r.entry - previous - 1)
		head := uint64(step<<1^step>>63) << 1
		if r.literal == 0 {
			list = binary.AppendUvarint(list, head)
		} else {
			list = binary.AppendUvarint(binary.AppendUvarint(list, head|1), uint64(r.literal))
		}
		previous = r.entry
	}
	chunk = binary.BigEndian.AppendUint64(append(chunk, chunkKind), uint64(id))
	chunk = append(binary.AppendUvarint(chunk, uint64(len(list))), list...)
	return pack(chunk, literals)
}

// parseChunk appends the references of a chunk for which Of reports true, and returns its
// packed literals.
func parseChunk(references []reference, chunk []byte) (_ []reference, packed []byte, err error) {
	list, packed, ok := cutBytes(chunk[headerSize:])
	for previous := -1; ok && len(list) > 0; {
		var head, literal int
		head, list, ok = cutNumber(list)
		if ok && head&1 == 1 {
			literal, list, ok = cutNumber(list)
		}
		previous += 1 + (head>>2 ^ -(head >> 1 & 1))
		ok = ok && previous >= 0 && previous < maxEntries
		references = append(references, reference{literal, previous})
	}
	if !ok {
		return nil, nil, ErrMalformed
	}
	return references, packed, nil
}

// Decode returns the uncompressed Data of an encoded chunk, in a buffer of its own.
func (e Entries) Decode(chunk []byte) ([]byte, error) {
	references, packed, err := parseChunk(make([]reference, 0, 128), chunk)
	if err != nil {
		return nil, err
	}
	literals, err := unpack(packed)
	if err != nil {
		return nil, err
	}
	size := len(literals)
	for _, r := range references {
		if r.entry >= len(e) || e[r.entry] == nil {
			return nil, ErrMissingEntry
		}
		size += len(e[r.entry])
	}
	if size > otlp.MaxUncompressed {
		return nil, ErrMalformed
	}
	plain := make([]byte, 0, size)
	for _, r := range references {
		if r.literal > len(literals) {
			return nil, ErrMalformed
		}
		plain = append(append(plain, literals[:r.literal]...), e[r.entry]...)
		literals = literals[r.literal:]
	}
	return append(plain, literals...), nil
}

// The first byte of packed data says how the rest is stored.
const (
	packedRaw        = 0
	packedCompressed = 1
)

// minCompressed is the size below which data is left for Pebble to compress. Several such chunks
// share a block there, which is quicker than a Zstandard frame for each, and no larger.
const minCompressed = 2 << 10

// pack appends data, compressed if that makes it smaller.
func pack(packed, data []byte) []byte {
	if len(data) >= minCompressed {
		if compressed := otlp.Compress(append(packed, packedCompressed), data); len(compressed) <= len(packed)+len(data) {
			return compressed
		}
	}
	return append(append(packed, packedRaw), data...)
}

// unpack reverses pack. The result may point into packed.
func unpack(packed []byte) ([]byte, error) {
	switch {
	case len(packed) > 0 && packed[0] == packedRaw:
		return packed[1:], nil
	case len(packed) > 0 && packed[0] == packedCompressed:
		return otlp.Decompress(packed[1:])
	}
	return nil, ErrMalformed
}

// cutNumber decodes the uvarint at the start of data.
func cutNumber(data []byte) (number int, rest []byte, ok bool) {
	value, size := binary.Uvarint(data)
	if size <= 0 || value > math.MaxInt32 {
		return 0, nil, false
	}
	return int(value), data[size:], true
}

// cutBytes decodes the length at the start of data, and returns that many bytes.
func cutBytes(data []byte) (bytes, rest []byte, ok bool) {
	size, rest, ok := cutNumber(data)
	if !ok || size > len(rest) {
		return nil, nil, false
	}
	return rest[:size:size], rest[size:], true
}
