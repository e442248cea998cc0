package embedding

import (
	_ "embed"
	"encoding/binary"
)

// lexicon is the table of word vectors, which generate.py makes from Explosion's (CC0). It is
// read in place: a hash table with linear probing, and then one row for each word, the commonest
// first. A slot is two little-endian uint32s: the high half of the word's hash, and the number
// of its row from 1, or 0 if the slot is free.
//
//go:embed words.bin
var lexicon []byte

const (
	dimensions = 128
	slots      = 1 << 17
	slotSize   = 8
	// bias is added to each signed byte of a row, so that rows add without signs.
	bias = 128
)

// row is a word's vector. Its length is the word's weight: near 400 for a rare
// word, and near nothing for "the".
type row = [dimensions]byte

// wordHash is the FNV-1a hash of a word in lower case.
type wordHash uint64

const emptyWordHash wordHash = 0xcbf29ce484222325

// extend returns the hash of the word with letters appended.
func (s wordHash) extend(letters string) wordHash {
	for _, c := range []byte(letters) {
		s = (s ^ wordHash(c|0x20)) * 0x100000001b3
	}
	return s
}

// rank returns the word's place in the lexicon from 1, the commonest first, or 0 if the lexicon
// lacks the word.
func (s wordHash) rank() int {
	for at := s % slots; ; at = (at + 1) % slots {
		slot := binary.LittleEndian.Uint64(lexicon[at*slotSize:])
		if rank := int(slot >> 32); rank == 0 || uint32(slot) == uint32(s>>32) {
			return rank
		}
	}
}

// row returns the word's vector, or nil if the lexicon lacks the word.
func (s wordHash) row() *row {
	rank := s.rank()
	if rank == 0 {
		return nil
	}
	return (*row)(lexicon[slots*slotSize+(rank-1)*dimensions:])
}

// randomRow fills a row with plus and minus size, pseudo-randomly by the seed, for a word that
// the lexicon lacks. Two such rows are nearly orthogonal.
func randomRow(into *row, seed, size uint64) {
	const ones = 0x0101010101010101
	for half := range 2 {
		seed = (seed ^ seed>>31) * 0x9e3779b97f4a7c15
		seed = (seed ^ seed>>29) * 0xbf58476d1ce4e5b9
		signs := seed ^ seed>>32
		for bit := range 8 {
			binary.LittleEndian.PutUint64(into[half*64+bit*8:], (bias-size)*ones+(signs>>bit&ones)*2*size)
		}
	}
}

// rowSum adds rows four dimensions at a time, in the 16-bit lanes of uint64s.
type rowSum struct {
	even, odd [dimensions / 8]uint64
	weight    uint64
}

// maxWeight is the most that a lane has room for.
const maxWeight = 0xffff / 0xff

// add adds a row with the given weight. It does nothing once the sum is full.
func (s *rowSum) add(r *row, weight uint64) {
	const lanes = 0x00ff00ff00ff00ff
	if s.weight+weight > maxWeight {
		return
	}
	s.weight += weight
	for n := range s.even {
		eight := binary.LittleEndian.Uint64(r[n*8:])
		s.even[n] += (eight & lanes) * weight
		s.odd[n] += (eight >> 8 & lanes) * weight
	}
}

func (s *rowSum) values() (values [dimensions]float32) {
	offset := int(s.weight) * bias
	for n := range dimensions / 2 {
		shift := n % 4 * 16
		values[2*n] = float32(int(uint16(s.even[n/4]>>shift)) - offset)
		values[2*n+1] = float32(int(uint16(s.odd[n/4]>>shift)) - offset)
	}
	return values
}
