package index

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// An inverter holds at most this much, in about 60 MiB. One trace can have tens of
// millions of terms, and a written one takes about 13 bytes.
const (
	runTerms = 1 << 19
	runHits  = 1 << 21
)

// An inverter turns terms in the order of the text into postings. It only logs them
// as they come, and groups them at the end: a list for each term cost more in
// allocation than all the rest.
type inverter struct {
	// slots are found by open addressing. Terms are hashes already, and this is
	// three times faster than a map.
	slots   []slot
	shift   int // Leaves a term's first slot, so the table is nearly in term order.
	terms   []analysis.Term
	hits    []termHit // Each owned by its term's number.
	docEnds []int     // In hits, from firstDoc on.
	offsets []uint32  // In grouped, by a term's number.
	grouped []termHit // Each owned by its document.
	counts  []uint32  // Of hits, by a term's number.

	passages passageCache
}

// slot is one cell of the inverter's hash table: a term and its number.
type slot struct {
	term   analysis.Term
	number uint32
}

// termHit is one occurrence of a term: its owner, its width in tokens and its position. A
// label has a width of zero.
type termHit struct{ ownerAndWidth, position uint32 }

const widthBits = 8

func newHit(owner, width, position uint32) termHit {
	return termHit{owner<<widthBits | width, position}
}

func (h termHit) owner() uint32 { return h.ownerAndWidth >> widthBits }
func (h termHit) width() uint32 { return h.ownerAndWidth % (1 << widthBits) }

var inverterPool = sync.Pool{New: func() any { return new(inverter) }}

func (v *inverter) full() bool { return len(v.terms) == runTerms || len(v.hits) == runHits }

func (v *inverter) add(term analysis.Term, width, position uint32) {
	if 2*len(v.terms) >= len(v.slots) {
		v.grow()
	}
	s := v.probe(term)
	if s.term == 0 {
		s.term, s.number, v.terms = term, uint32(len(v.terms)), append(v.terms, term)
	}
	v.reserveHits(1)
	v.hits = append(v.hits, newHit(s.number, width, position))
}

// reserveHits makes room for more hits. It doubles the capacity, where append would add a quarter
// and copy the hits several times as often.
func (v *inverter) reserveHits(count int) {
	if needed := len(v.hits) + count; needed > cap(v.hits) {
		v.hits = append(make([]termHit, 0, min(2*needed, runHits)), v.hits...)
	}
}

// repeat adds the hits of an earlier passage again, for a copy of it that starts at position. It
// adds nothing and reports false if they do not fit.
func (v *inverter) repeat(earlier *cachedPassage, position uint32) bool {
	start := len(v.hits)
	if start+int(earlier.to-earlier.from) > runHits {
		return false
	}
	v.reserveHits(int(earlier.to - earlier.from))
	v.hits = append(v.hits, v.hits[earlier.from:earlier.to]...)
	added, shift := v.hits[start:], position-earlier.position
	for n := range added {
		added[n].position += shift
	}
	return true
}

func (v *inverter) endDocument() { v.docEnds = append(v.docEnds, len(v.hits)) }

// probe returns the slot that holds a term, or the empty slot where it belongs.
func (v *inverter) probe(term analysis.Term) *slot {
	for at := int(term >> (v.shift & 63)); ; at++ {
		if s := &v.slots[at&(len(v.slots)-1)]; s.term == term || s.term == 0 {
			return s
		}
	}
}

// grow enlarges the hash table. It reuses the capacity that an earlier use left, which is
// all zero.
func (v *inverter) grow() {
	old, size := slices.Clone(v.slots), max(256, 4*len(v.slots))
	clear(v.slots)
	v.slots, v.shift = slices.Grow(v.slots[:0], size)[:size], analysis.TermBits-bits.TrailingZeros(uint(size))
	for _, s := range old {
		if s.term != 0 {
			*v.probe(s.term) = s
		}
	}
}

// invert returns the postings, and empties the inverter. The last document is open,
// and has the number lastDoc.
func (v *inverter) invert(lastDoc uint32) *blockWriter {
	v.counts = append(v.counts[:0], make([]uint32, len(v.terms))...)
	for _, h := range v.hits {
		v.counts[h.owner()]++
	}
	slices.Sort(v.terms)
	v.offsets = slices.Grow(v.offsets[:0], len(v.terms))[:len(v.terms)]
	offset := uint32(0)
	for _, term := range v.terms {
		number := v.probe(term).number
		v.offsets[number], offset = offset, offset+v.counts[number]
	}

	v.grouped = slices.Grow(v.grouped[:0], len(v.hits))[:len(v.hits)]
	doc, from := lastDoc-uint32(len(v.docEnds)), 0
	for _, end := range append(v.docEnds, len(v.hits)) {
		for _, h := range v.hits[from:end] {
			v.grouped[v.offsets[h.owner()]] = newHit(doc, h.width(), h.position)
			v.offsets[h.owner()]++
		}
		doc, from = doc+1, end
	}

	var blocks blockWriter
	var e postingWriter
	rest := v.grouped
	for _, term := range v.terms {
		count := v.counts[v.probe(term).number]
		e.begin(term)
		for _, h := range rest[:count] {
			e.add(h.owner(), h.position, h.width())
		}
		blocks.add(e.end())
		rest = rest[count:]
	}
	clear(v.slots)
	v.passages = passageCache{}
	v.slots, v.terms, v.hits, v.docEnds = v.slots[:0], v.terms[:0], v.hits[:0], v.docEnds[:0]
	return &blocks
}
