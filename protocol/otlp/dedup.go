package otlp

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/protocol/wire"
)

// Each model call carries the conversation so far, so most of a trace's attributes
// repeat or extend an earlier one. A chunk refers to those instead of holding them,
// which spares the compressor and every reader most of their work.
//
// A reference counts back through the attributes of the chunk's spans. Its tag has
// a number that OTLP gives to an integer, so no sender has a use for it.
const (
	// spanRunRef is how far back a run of attributes starts, and how many it has.
	spanRunRef = 10<<3 | delimited
	// spanPrefixRef is how far back a text attribute is, how many bytes of its text
	// begin this one's, and the rest of the text. The key is the same.
	spanPrefixRef = 12<<3 | delimited
)

// minPrefixRefText is the shortest text that is tried as a sequel. Three quarters of it must
// be shared, since a reader holds the rest twice.
const minPrefixRefText = 96

// A dedupEncoder writes a chunk's content with references. Its tables hold guesses at a
// place in attrs, which are checked, so they never need clearing.
type dedupEncoder struct {
	writer
	attrs            [][]byte
	byAttr, byPrefix [1 << 12]uint32
	// The open run repeats attrs[from:to].
	from, to int
}

var dedupEncoders = sync.Pool{New: func() any { return new(dedupEncoder) }}

// deduplicate calls use with the folded form of a storedType, which use must not keep.
func deduplicate(plain []byte, use func(folded []byte)) {
	f := dedupEncoders.Get().(*dedupEncoder)
	f.message(plain, requestResources, groupMembers, groupMembers)
	use(f.buf)
	if cap(f.buf) <= maxPooled && cap(f.attrs) <= maxPooled/32 {
		clear(f.attrs)
		f.buf, f.attrs = f.buf[:0], f.attrs[:0]
		dedupEncoders.Put(f)
	}
}

// message copies a message, following the path of tags down to its spans.
func (f *dedupEncoder) message(data []byte, path ...tag) {
	if len(path) == 0 {
		f.span(data)
		return
	}
	for r, start := (reader{data: data}), 0; r.next(); start = r.to {
		if r.tag != path[0] {
			f.buf = append(f.buf, data[start:r.to]...)
			continue
		}
		mark := f.open(r.tag)
		f.message(r.bytes(), path[1:]...)
		f.close(mark)
	}
}

func (f *dedupEncoder) span(data []byte) {
	for r, start := (reader{data: data}), 0; r.next(); start = r.to {
		switch r.tag {
		case spanAttrs:
			f.attr(r.bytes())
		case spanRunRef, spanPrefixRef:
		default:
			f.endRun()
			f.buf = append(f.buf, data[start:r.to]...)
		}
	}
	f.endRun()
}

func (f *dedupEncoder) attr(attr []byte) {
	if f.to > f.from && bytes.Equal(f.attrs[f.to], attr) {
		f.to, f.attrs = f.to+1, append(f.attrs, attr)
		return
	}
	f.endRun()
	if at := f.swapCandidate(&f.byAttr, xxh3.Hash(attr)); at < len(f.attrs) && bytes.Equal(f.attrs[at], attr) {
		f.from, f.to = at, at+1
	} else if !f.writePrefixRef(attr) {
		f.bytes(spanAttrs, attr)
	}
	f.attrs = append(f.attrs, attr)
}

// swapCandidate returns the last place with a hash, and notes the next as the new last.
func (f *dedupEncoder) swapCandidate(table *[1 << 12]uint32, hash uint64) int {
	slot := &table[hash%uint64(len(table))]
	at := *slot
	*slot = uint32(len(f.attrs))
	return int(at)
}

func (f *dedupEncoder) endRun() {
	if f.to > f.from {
		f.writeReference(spanRunRef, len(f.attrs)-f.to, f.to-f.from, nil)
		f.from = f.to
	}
}

func (f *dedupEncoder) writePrefixRef(attr []byte) bool {
	key, text, ok := textAttr(attr)
	if !ok || len(text) < minPrefixRefText {
		return false
	}
	at := f.swapCandidate(&f.byPrefix, xxh3.Hash(key)^xxh3.Hash(text[:minPrefixRefText]))
	if at >= len(f.attrs) {
		return false
	}
	earlierKey, earlier, _ := textAttr(f.attrs[at])
	stem := wire.CommonPrefixLen(unsafeString(earlier), unsafeString(text))
	if stem < len(text)/4*3 || !bytes.Equal(key, earlierKey) {
		return false
	}
	f.writeReference(spanPrefixRef, len(f.attrs)-at, stem, text[stem:])
	return true
}

func (f *dedupEncoder) writeReference(t tag, back, size int, rest []byte) {
	var room [2 * binary.MaxVarintLen64]byte
	head := binary.AppendUvarint(binary.AppendUvarint(room[:0], uint64(back)), uint64(size))
	f.tag(t)
	f.buf = append(append(binary.AppendUvarint(f.buf, uint64(len(head)+len(rest))), head...), rest...)
}

// readReference gives a back of zero if the reference is malformed.
func readReference(data []byte) (back, size int, rest []byte) {
	first, n := binary.Uvarint(data)
	second, m := binary.Uvarint(data[max(n, 0):])
	if n <= 0 || m <= 0 || first > maxChunkSize || second > maxChunkSize {
		return 0, 0, nil
	}
	return int(first), int(second), data[n+m:]
}
