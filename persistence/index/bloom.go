package index

import (
	"encoding/binary"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// bloomFilter is a Bloom filter of a segment's terms. It spares a search for a rare word a
// read from nearly every segment. Each term sets four bits of one uint64.
type bloomFilter []byte

// maxBloomFilterBytes caps a filter, which otherwise has a byte for each term. About one
// absent term in thirty then gets through.
const maxBloomFilterBytes = 4 << 20

func newBloomFilter(postings *blockWriter) bloomFilter {
	s := make(bloomFilter, min(postings.entries/8*8+8, maxBloomFilterBytes))
	for _, block := range postings.blocks {
		for r := (blockReader{rest: block}); r.next(); {
			cell, mask := s.locate(r.term)
			binary.LittleEndian.PutUint64(cell, binary.LittleEndian.Uint64(cell)|mask)
		}
	}
	return s
}

func (s bloomFilter) mayContain(term analysis.Term) bool {
	cell, mask := s.locate(term)
	return binary.LittleEndian.Uint64(cell)&mask == mask
}

// locate returns the uint64 that holds a term's bits, and their mask.
func (s bloomFilter) locate(term analysis.Term) (cell []byte, mask uint64) {
	at := uint64(term) >> 24 * uint64(len(s)/8) >> (analysis.TermBits - 24)
	return s[8*at:], 1<<(term&63) | 1<<(term>>6&63) | 1<<(term>>12&63) | 1<<(term>>18&63)
}
