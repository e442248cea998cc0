package index

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// postingList is the encoded documents and positions of one term. A block is a run of
// them in term order. Every number is a uvarint.
//
//	list      term - previous term, len(documents), len(positions), documents, positions
//	document  (doc - previous doc) << 1 | (count == 1), then count unless it is 1
//	position  (position - previous position) << 1 | (width == 1), then width unless it is 1
//
// Positions follow their documents' order, and a search that needs no phrase never
// touches them.
type postingList struct {
	term                    analysis.Term
	documents, positionData []byte
}

// postingWriter encodes one posting list after another, reusing its memory.
type postingWriter struct {
	postingList
	lastDoc              uint32 // That has been written.
	doc, count, position uint32 // Of the open document.
}

func (w *postingWriter) begin(term analysis.Term) {
	*w = postingWriter{postingList: postingList{term, w.documents[:0], w.positionData[:0]}}
}

// add appends a hit. Hits must come in order. One with no width is a label: it has no
// position, and counts once.
func (w *postingWriter) add(doc, position, width uint32) {
	if doc != w.doc {
		w.end()
		w.doc = doc
	}
	if width == 0 {
		w.count = 1
		return
	}
	w.positionData = appendFlagged(w.positionData, position-w.position, width)
	w.position = position
	w.count++
}

// end closes the open document, and returns the list so far.
func (w *postingWriter) end() postingList {
	if w.count > 0 {
		w.documents = appendFlagged(w.documents, w.doc-w.lastDoc, w.count)
		w.lastDoc, w.position, w.count = w.doc, 0, 0
	}
	return w.postingList
}

// blockSize is the size after which a block ends. A longer posting list stands alone.
const blockSize = 4 << 10

// blockWriter cuts posting lists, given in term order, into blocks.
type blockWriter struct {
	blocks    [][]byte
	lastTerms []uint64
	open      []byte
	last      analysis.Term
	entries   int
}

func (w *blockWriter) add(e postingList) {
	size := len(e.documents) + len(e.positionData)
	if len(w.open)+size > blockSize {
		w.flush()
	}
	if w.open == nil {
		w.open = make([]byte, 0, max(size, blockSize)+3*binary.MaxVarintLen64)
	}
	for _, n := range [...]uint64{uint64(e.term - w.last), uint64(len(e.documents)), uint64(len(e.positionData))} {
		w.open = binary.AppendUvarint(w.open, n)
	}
	w.open, w.last = append(append(w.open, e.documents...), e.positionData...), e.term
	w.entries++
}

func (w *blockWriter) flush() {
	if len(w.open) > 0 {
		w.blocks, w.lastTerms = append(w.blocks, w.open), append(w.lastTerms, uint64(w.last))
		w.open, w.last = nil, 0
	}
}

// blockReader steps through the posting lists of a block. They point into it.
type blockReader struct {
	postingList
	rest []byte
}

func (r *blockReader) next() bool {
	if len(r.rest) == 0 {
		return false
	}
	delta, at := uvarint(r.rest, 0)
	documents, at := uvarint(r.rest, at)
	positions, at := uvarint(r.rest, at)
	middle := at + int(documents)
	end := middle + int(positions)
	r.postingList, r.rest = postingList{r.term + analysis.Term(delta), r.rest[at:middle], r.rest[middle:end]}, r.rest[end:]
	return true
}

// findInBlock returns a term's posting list in a block, and whether it has one.
func findInBlock(block []byte, term analysis.Term) (postingList, bool) {
	r := blockReader{rest: block}
	for r.next() && r.term < term {
	}
	return r.postingList, r.term == term
}

// uvarint decodes the number at data[at:], and returns the offset after it.
func uvarint(data []byte, at int) (value uint64, next int) {
	for shift := uint(0); ; shift += 7 {
		b := data[at]
		value, at = value|uint64(b&0x7f)<<(shift&63), at+1
		if b < 0x80 {
			return value, at
		}
	}
}

// appendFlagged encodes a delta, and a second number that is usually 1. The delta's lowest
// bit says whether it is.
func appendFlagged(data []byte, delta, number uint32) []byte {
	if number == 1 {
		return binary.AppendUvarint(data, uint64(delta)<<1|1)
	}
	return binary.AppendUvarint(binary.AppendUvarint(data, uint64(delta)<<1), uint64(number))
}

// readFlagged decodes what appendFlagged wrote, and returns the offset after it.
func readFlagged(data []byte, at int) (delta, number uint32, next int) {
	head, at := uvarint(data, at)
	if head&1 == 1 {
		return uint32(head >> 1), 1, at
	}
	second, at := uvarint(data, at)
	return uint32(head >> 1), uint32(second), at
}

// occurrence says how often a term or a clause stands in a document.
type occurrence struct{ doc, count uint32 }

// appendOccurrences decodes all of a posting list's documents. Whether a count is 1 cannot
// be predicted, so the usual case of one-byte numbers takes no branch on it.
func appendOccurrences(list []occurrence, documents []byte) []occurrence {
	n, doc := len(list), uint32(0)
	list = slices.Grow(list, len(documents))[:n+len(documents)]
	for at := 0; at < len(documents); n++ {
		head := uint32(documents[at])
		single := head & 1
		second := uint32(documents[min(at+1, len(documents)-1)]) & (single - 1)
		delta, count := head>>1, second|single
		if head|second < 0x80 {
			at += 2 - int(single)
		} else {
			delta, count, at = readFlagged(documents, at)
		}
		doc += delta
		list[n] = occurrence{doc, count}
	}
	return list[:n]
}

// exhausted is the document of a cursor that has passed its last.
const exhausted = math.MaxUint32

// cursor steps through the documents of a posting list.
type cursor struct {
	postingList
	doc, count uint32
	at         int
	// positionsAt is behind by unread positions, which are skipped only when needed.
	positionsAt, unread int
	ranges              []analysis.Range
	rangesRead          bool
}

// next moves to the next document, and reports whether there is one.
func (c *cursor) next() bool {
	if !c.rangesRead {
		c.unread += int(c.count)
	}
	c.rangesRead = false
	if c.at == len(c.documents) {
		c.doc, c.count = exhausted, 0
		return false
	}
	var delta uint32
	delta, c.count, c.at = readFlagged(c.documents, c.at)
	c.doc += delta
	return true
}

// seek moves to the first document from target on, and returns it.
func (c *cursor) seek(target uint32) uint32 {
	for (c.doc < target || c.at == 0) && c.next() {
	}
	return c.doc
}

// rawPositions returns the current document's positions as they are stored. It or
// positions may be called for a document, not both.
func (c *cursor) rawPositions() []byte {
	from := c.skip(c.positionsAt, c.unread)
	c.positionsAt, c.unread, c.rangesRead = c.skip(from, int(c.count)), 0, true
	return c.positionData[from:c.positionsAt]
}

// skip returns the offset that follows a number of encoded positions.
func (c *cursor) skip(at, positions int) int {
	for range positions {
		_, _, at = readFlagged(c.positionData, at)
	}
	return at
}

// positions returns where the term stands in the current document. The result is
// valid until the cursor moves.
func (c *cursor) positions() []analysis.Range {
	if !c.rangesRead {
		c.ranges = c.ranges[:0]
		for raw, at, position := c.rawPositions(), 0, uint32(0); at < len(raw); {
			var delta, width uint32
			delta, width, at = readFlagged(raw, at)
			position += delta
			c.ranges = append(c.ranges, analysis.Range{Start: position, End: position + width})
		}
	}
	return c.ranges
}
