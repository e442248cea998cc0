package index

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/persistence/index/column"
)

// Builder makes one segment. Add a document's text, labels and values, then End it. The
// zero value is ready, and it is not safe for concurrent use.
type Builder struct {
	rows     rowWriter
	vectors  vectorWriter
	columns  [2]columnSet // By level.
	spanRows uint32
	open     *inverter
	runs     []*blockWriter // Terms that were written out to make room.
	position uint32
	length   uint32
	overlay  *Overlay
}

// Text adds a plain passage to the open document.
func (b *Builder) Text(passage string) {
	v, hash := b.inverter(), xxh3.HashString128(passage)
	cached := v.passages.slot(hash)
	if cached.hash == hash && v.repeat(cached, b.position) {
		b.position += cached.tokens
		b.length += cached.tokens
	} else {
		from, position, runs := len(v.hits), b.position, len(b.runs)
		b.tokenize(passage)
		if len(b.runs) == runs { // Otherwise some of its hits have left the inverter.
			*cached = cachedPassage{hash, uint32(from), uint32(len(v.hits)), position, b.position - position}
		}
	}
	b.position++ // No phrase runs on into the next passage.
}

// tokenize adds each token of a passage at the next position.
func (b *Builder) tokenize(passage string) {
	analysis.Scan(passage, func(token analysis.Token) {
		if token.Whole != 0 {
			b.add(token.Whole, uint32(token.Width))
		}
		b.add(token.Term, 1)
		b.position++
		b.length++
	})
}

// Label makes the open document match a filter on the term.
func (b *Builder) Label(term analysis.Term) { b.add(term, 0) }

// TraceValue gives the open document a value in the named column. Repeating a name makes a
// list. Null is ignored, and text over MaxStoredText bytes becomes column.Unstored. The builder
// copies what it keeps of the name and the value.
func (b *Builder) TraceValue(name string, v column.Value) {
	b.columns[column.Traces].add(name, uint32(len(b.rows.Trace)), v)
}

// BeginSpan opens the document's next span row. Rows must follow the order of the trace's spans.
func (b *Builder) BeginSpan() { b.spanRows++ }

// SpanValue gives the open span row a value, as TraceValue does for a document.
func (b *Builder) SpanValue(name string, v column.Value) {
	b.columns[column.Spans].add(name, b.spanRows-1, v)
}

// add records a term at the current position. A label has a width of zero.
func (b *Builder) add(term analysis.Term, width uint32) {
	if b.inverter().full() {
		b.spill()
	}
	b.open.add(term, width, b.position)
}

func (b *Builder) inverter() *inverter {
	if b.open == nil {
		b.open = inverterPool.Get().(*inverter)
	}
	return b.open
}

// End closes the open document with its row and its vector, which it keeps.
func (b *Builder) End(row *Row, vector Vector) {
	b.vectors.add(vector)
	b.inverter().endDocument()
	b.rows.add(row, b.length)
	b.rows.SpanEnds = append(b.rows.SpanEnds, b.spanRows)
	b.position, b.length = 0, 0
}

// PendingSegment is a segment that has been built, and not yet committed with Index.Replace.
type PendingSegment struct {
	segment    *Segment
	header     []byte
	blocks     [][]byte
	headerOnly bool // It is a new header for a segment that is stored.
}

// Columns returns the segment's rows.
func (p *PendingSegment) Columns() *Columns { return &p.segment.Columns }

// Finish returns the segment, or nil if there are no documents. embedder names
// what made the vectors.
func (b *Builder) Finish(embedder string) *PendingSegment {
	b.vectors.space.Embedder = embedder
	pending := newPendingSegment(&b.rows, b.finishPostings(), &b.vectors, b.finishColumns())
	if pending != nil {
		pending.segment.overlay = b.overlay
	}
	return pending
}

// finishColumns encodes the columns of all the documents.
func (b *Builder) finishColumns() *columnBlockWriter {
	columns := new(columnBlockWriter)
	for level := range b.columns {
		b.columns[level].writeTo(columns, column.Level(level))
	}
	return columns
}

// finishPostings returns the postings of all the documents, and gives back the inverter.
func (b *Builder) finishPostings() *blockWriter {
	b.spill()
	inverterPool.Put(b.open)
	b.open = nil
	return mergeRuns(b.runs)
}

// spill writes the open terms as a run, and forgets them.
func (b *Builder) spill() { b.runs = append(b.runs, b.inverter().invert(uint32(len(b.rows.Trace)))) }

// newPendingSegment encodes a segment's header and blocks. It returns nil if there are no
// documents. columns may be nil.
func newPendingSegment(rows *rowWriter, postings *blockWriter, vectors *vectorWriter, columns *columnBlockWriter) (pending *PendingSegment) {
	if len(rows.Trace) == 0 {
		return nil
	}
	postings.flush()
	segment := &Segment{Columns: rows.Columns, Version: Version, lastTerms: postings.lastTerms, space: vectors.space}
	segment.initDerived()
	var columnBlocks [][]byte
	if columns != nil {
		columnBlocks = columns.finish()
		segment.columnBlocks, segment.largestColumn = uint32(len(columnBlocks)), uint32(columns.largest)
	}
	vectorBlocks, missingVector := vectors.finish()
	segment.missingVector, pending = missingVector, &PendingSegment{segment: segment, blocks: slices.Concat(postings.blocks, vectorBlocks, columnBlocks, [][]byte{newBloomFilter(postings)})}
	pending.header = encodeHeader(segment)
	segment.size = len(pending.header)
	for _, block := range pending.blocks {
		segment.size += len(block)
	}
	return pending
}
