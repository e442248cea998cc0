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
	// spanRunRef repeats a run of earlier attributes. It holds how far back the run
	// starts, and how many attributes it has.
	spanRunRef = 10<<3 | delimited
	// spanPrefixRef extends an earlier text attribute that has the same key. It holds
	// how far back that is, the length of the shared prefix, and the rest of the text.
	spanPrefixRef = 12<<3 | delimited
)

// minPrefixRefText is the length of the shortest text for which a prefix reference is
// tried. Three quarters of the text must be shared, since a reader holds the rest twice.
const minPrefixRefText = 96

// dedupEncoder copies a chunk's content, replacing repeated span attributes with
// references. Its hash tables hold candidate indexes into attrs, which are always
// verified, so the tables never need clearing.
type dedupEncoder struct {
	writer
	attrs            [][]byte
	byAttr, byPrefix [1 << 12]uint32
	// The open run repeats attrs[from:to].
	from, to int
}

var dedupEncoders = sync.Pool{New: func() any { return new(dedupEncoder) }}

// deduplicate replaces the repeated attributes in an encoded storedType with references,
// and calls use with the result, which use must not keep.
func deduplicate(plain []byte, use func(deduplicated []byte)) {
	e := dedupEncoders.Get().(*dedupEncoder)
	e.message(plain, requestResources, groupMembers, groupMembers)
	use(e.buf)
	if cap(e.buf) <= maxPooled && cap(e.attrs) <= maxPooled/32 {
		clear(e.attrs)
		e.buf, e.attrs = e.buf[:0], e.attrs[:0]
		dedupEncoders.Put(e)
	}
}

// message copies a message, following the path of tags down to its spans.
func (e *dedupEncoder) message(data []byte, path ...tag) {
	if len(path) == 0 {
		e.span(data)
		return
	}
	for r, start := (reader{data: data}), 0; r.next(); start = r.to {
		if r.tag != path[0] {
			e.buf = append(e.buf, data[start:r.to]...)
			continue
		}
		mark := e.open(r.tag)
		e.message(r.bytes(), path[1:]...)
		e.close(mark)
	}
}

// span copies a span, deduplicating its attributes. It drops any field of the sender's
// that has the tag of a reference.
func (e *dedupEncoder) span(data []byte) {
	for r, start := (reader{data: data}), 0; r.next(); start = r.to {
		switch r.tag {
		case spanAttrs:
			e.attr(r.bytes())
		case spanRunRef, spanPrefixRef:
		default:
			e.endRun()
			e.buf = append(e.buf, data[start:r.to]...)
		}
	}
	e.endRun()
}

// attr adds an attribute to the open run, starts a run with it, or writes it as a prefix
// reference or in full.
func (e *dedupEncoder) attr(attr []byte) {
	if e.to > e.from && bytes.Equal(e.attrs[e.to], attr) {
		e.to, e.attrs = e.to+1, append(e.attrs, attr)
		return
	}
	e.endRun()
	if at := e.swapCandidate(&e.byAttr, xxh3.Hash(attr)); at < len(e.attrs) && bytes.Equal(e.attrs[at], attr) {
		e.from, e.to = at, at+1
	} else if !e.writePrefixRef(attr) {
		e.bytes(spanAttrs, attr)
	}
	e.attrs = append(e.attrs, attr)
}

// swapCandidate returns the index of the last attribute with this hash, and puts the
// index of the next attribute in its slot.
func (e *dedupEncoder) swapCandidate(table *[1 << 12]uint32, hash uint64) int {
	slot := &table[hash%uint64(len(table))]
	at := *slot
	*slot = uint32(len(e.attrs))
	return int(at)
}

// endRun writes the reference for the open run, if there is one.
func (e *dedupEncoder) endRun() {
	if e.to > e.from {
		e.writeReference(spanRunRef, len(e.attrs)-e.to, e.to-e.from, nil)
		e.from = e.to
	}
}

// writePrefixRef writes a text attribute as a reference to an earlier one with the same
// key and a long common prefix. It reports whether it found one.
func (e *dedupEncoder) writePrefixRef(attr []byte) bool {
	key, text, ok := textAttr(attr)
	if !ok || len(text) < minPrefixRefText {
		return false
	}
	at := e.swapCandidate(&e.byPrefix, xxh3.Hash(key)^xxh3.Hash(text[:minPrefixRefText]))
	if at >= len(e.attrs) {
		return false
	}
	earlierKey, earlier, _ := textAttr(e.attrs[at])
	shared := wire.CommonPrefixLen(unsafeString(earlier), unsafeString(text))
	if shared < len(text)/4*3 || !bytes.Equal(key, earlierKey) {
		return false
	}
	e.writeReference(spanPrefixRef, len(e.attrs)-at, shared, text[shared:])
	return true
}

func (e *dedupEncoder) writeReference(t tag, back, size int, rest []byte) {
	var scratch [2 * binary.MaxVarintLen64]byte
	head := binary.AppendUvarint(binary.AppendUvarint(scratch[:0], uint64(back)), uint64(size))
	e.tag(t)
	e.buf = append(append(binary.AppendUvarint(e.buf, uint64(len(head)+len(rest))), head...), rest...)
}

// readReference decodes a run or prefix reference. back is zero if the reference is
// malformed.
func readReference(data []byte) (back, size int, rest []byte) {
	first, n := binary.Uvarint(data)
	second, m := binary.Uvarint(data[max(n, 0):])
	if n <= 0 || m <= 0 || first > maxChunkSize || second > maxChunkSize {
		return 0, 0, nil
	}
	return int(first), int(second), data[n+m:]
}
