package index

import (
	"slices"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// Builder makes one segment. Add a document's text and labels, then End it. The
// zero value is ready, and it is not safe for concurrent use.
type Builder struct {
	rows     rowWriter
	vectors  vectorWriter
	open     *inverter
	runs     []*blockWriter // Terms that were written out to make room.
	position uint32
	length   uint32
}

// Text adds a plain passage to the open document.
func (b *Builder) Text(passage string) {
	analysis.Scan(passage, func(token analysis.Token) {
		if token.Whole != 0 {
			b.add(token.Whole, uint32(token.Width))
		}
		b.add(token.Term, 1)
		b.position++
		b.length++
	})
	b.position++ // No phrase runs on into the next passage.
}

// Label makes the open document match a filter on the term.
func (b *Builder) Label(term analysis.Term) { b.add(term, 0) }

func (b *Builder) add(term analysis.Term, width uint32) {
	if b.inverter().full() {
		b.spill()
	}
	b.open.add(term, width, b.position)
}

func (b *Builder) inverter() *inverter {
	if b.open == nil {
		b.open = inverters.Get().(*inverter)
	}
	return b.open
}

// End closes the open document with its row and its vector, which it keeps.
func (b *Builder) End(row *Row, vector Vector) {
	b.vectors.add(vector)
	b.inverter().endDocument()
	b.rows.add(row, b.length)
	b.position, b.length = 0, 0
}

// Draft is a segment that has not been committed.
type Draft struct {
	segment *Segment
	header  []byte
	blocks  [][]byte
	amends  bool // It is a new header for a segment that is stored.
}

// Finish returns the segment, or nil if there are no documents. embedder names
// what made the vectors.
func (b *Builder) Finish(embedder string) *Draft {
	b.vectors.space.Embedder = embedder
	b.spill()
	inverters.Put(b.open)
	b.open = nil
	return newDraft(&b.rows, joinRuns(b.runs), &b.vectors)
}

// spill writes the open terms as a run, and forgets them.
func (b *Builder) spill() { b.runs = append(b.runs, b.inverter().invert(uint32(len(b.rows.Trace)))) }

func newDraft(rows *rowWriter, postings *blockWriter, vectors *vectorWriter) (draft *Draft) {
	if len(rows.Trace) == 0 {
		return nil
	}
	postings.flush()
	segment := &Segment{Columns: rows.Columns, fences: postings.fences, space: vectors.space}
	segment.prepare()
	vectorBlocks, bare := vectors.finish()
	segment.bare, draft = bare, &Draft{segment: segment, blocks: slices.Concat(postings.blocks, vectorBlocks, [][]byte{newScreen(postings)})}
	draft.header = encodeHeader(segment)
	segment.size = len(draft.header)
	for _, block := range draft.blocks {
		segment.size += len(block)
	}
	return draft
}
