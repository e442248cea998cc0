package index

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
)

// Segment is an immutable set of documents, numbered from zero. The Columns of its header are
// in memory. Its postings are in blocks that Pebble caches, and its stored columns are decoded
// on demand into a cache of their own.
type Segment struct {
	Columns
	// Version is that of the code that derived the documents. See the constant Version.
	Version   int
	id        uint64
	size      int      // Stored bytes.
	lastTerms []uint64 // The last term of each block of postings.
	space     Space
	overlay   *Overlay // Nil unless its one document is of a growing trace.

	// columnBlocks counts the blocks of stored columns, with their directory. largestColumn is
	// the bytes of the largest of them before compression.
	columnBlocks, largestColumn uint32
	cache                       *segmentCache

	// Unpriced counts each document's calls that Cost leaves out. It is not stored, but
	// summed from the aggregates.
	Unpriced []uint32
	// extents are the least and the greatest value of each field, by which a filter
	// passes or refuses a whole segment.
	extents [fieldCount]Bound
	// docsByTrace gives the documents in order of trace id. They are sorted on first use.
	docsByTrace func() []uint32
	// bloom is loaded the first time that a term is not found, and holds nil until then.
	bloom *atomic.Pointer[bloomFilter]
}

// initDerived computes the fields that are not stored. Call it once the columns have been
// built or loaded.
func (s *Segment) initDerived() {
	for field := range fieldCount {
		s.extents[field] = Bound{field, slices.Min(s.field(field)), slices.Max(s.field(field))}
	}
	s.sumUnpriced()
	s.cache = sharedCache.forSegment()
	s.bloom = new(atomic.Pointer[bloomFilter])
	ids := s.Trace
	s.docsByTrace = sync.OnceValue(func() []uint32 {
		docs := make([]uint32, len(ids))
		for doc := range docs {
			docs[doc] = uint32(doc)
		}
		slices.SortFunc(docs, func(a, b uint32) int { return bytes.Compare(ids[a][:], ids[b][:]) })
		return docs
	})
}

// blockCount returns the number of stored blocks: the postings, the vectors, the columns, and
// then the Bloom filter.
func (s *Segment) blockCount() int { return s.firstColumnBlock() + int(s.columnBlocks) + 1 }

func (s *Segment) firstColumnBlock() int {
	return len(s.lastTerms) + (len(s.Trace)+vectorsPerBlock-1)/vectorsPerBlock
}

// HasColumns reports whether the segment has span rows and stored columns. One from format
// version 1 has neither.
func (s *Segment) HasColumns() bool { return s.columnBlocks > 0 }

// Part is a segment as one view sees it: without the documents of traces that have
// since been replaced, deleted or expired.
type Part struct {
	*Segment
	dead *bitset.BitSet // Never changed once the part is made.
	// These count the live documents, those of them with no vector, and their tokens.
	live, unembedded int
	tokens           int64
	// unpricedByName counts their unpriced calls, by an aggregate's index in Names. It is
	// never changed once the part is made.
	unpricedByName map[uint32]int64
}

func newPart(segment *Segment, dead *bitset.BitSet) Part {
	part := Part{Segment: segment, dead: dead, unpricedByName: map[uint32]int64{}}
	for doc, length := range segment.length {
		if part.Has(uint32(doc)) {
			part.live++
			part.unembedded += int(segment.missingVector[doc])
			part.tokens += int64(length)
			part.countUnpriced(uint32(doc), 1)
		}
	}
	return part
}

// Has reports whether a document is part of the view.
func (p *Part) Has(doc uint32) bool { return !p.dead.Test(uint(doc)) }

// find returns the document of a trace, if it is live.
func (p *Part) find(id trace.ID) (doc uint32, ok bool) {
	docs := p.docsByTrace()
	at, ok := slices.BinarySearchFunc(docs, id, func(doc uint32, id trace.ID) int { return bytes.Compare(p.Trace[doc][:], id[:]) })
	if !ok {
		return 0, false
	}
	return docs[at], p.Has(docs[at])
}

// liveSize estimates the stored bytes of the live documents.
func (p *Part) liveSize() int { return p.size * p.live / len(p.Trace) }

// mergeSize is the size by which the part is chosen for merging. It is liveSize, unless the
// columns compress so well that a merge by that size would make them too large to decode.
func (p *Part) mergeSize() int {
	const bytesPerSpanRow = 16
	return max(p.size, int(p.largestColumn), bytesPerSpanRow*p.RowCount(column.Spans)) * p.live / len(p.Trace)
}

// Live returns the number of documents that are part of the view.
func (p *Part) Live() int { return p.live }

// without returns a copy of the part in which some more documents are dead.
func (p Part) without(docs []uint32) Part {
	p.dead, p.unpricedByName = p.dead.Clone(), maps.Clone(p.unpricedByName)
	for _, doc := range docs {
		if p.Has(doc) {
			p.dead.Set(uint(doc))
			p.live--
			p.unembedded -= int(p.missingVector[doc])
			p.tokens -= int64(p.length[doc])
			p.countUnpriced(doc, -1)
		}
	}
	return p
}

// The records of a segment.
const (
	headerRecord = 'h'
	deadRecord   = 'd'
	blockRecord  = 'b'
)

func segmentKey(project ident.ID, segment uint64, record byte) persistence.Key {
	return persistence.Segments.Key(project, persistence.Number(segment), []byte{record})
}

func blockKey(project ident.ID, segment uint64, block int) persistence.Key {
	return append(segmentKey(project, segment, blockRecord), persistence.Number(uint64(block))...)
}
