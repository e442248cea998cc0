package classifiers

import (
	"iter"

	"github.com/callboard/callboard/protocol/wire"
)

// gramFilter is a Bloom filter of the 4-grams in the letters and digits of some texts, both as
// they are and unescaped. It rules out most texts in a search for a substring. A nil filter
// rules out nothing.
type gramFilter []uint64

const (
	gramBytes   = 4
	bitsPerGram = 4
	// A gram with a digit sets several bits, and any other sets one. Prose has few such grams,
	// and an id may have only one.
	digitGramBits = 4
)

func newGramFilter(texts []string) gramFilter {
	var forms []string
	size := 0
	for _, text := range texts {
		forms, size = append(forms, alphanumericLower(text)), size+len(text)
		if unescaped := wire.Unescape(text); unescaped != text {
			forms = append(forms, alphanumericLower(unescaped))
		}
	}
	f := make(gramFilter, size*bitsPerGram/64+1)
	for _, form := range forms {
		for bit := range f.bitsOf(form) {
			f[bit/64] |= 1 << (bit % 64)
		}
	}
	return f
}

// mayContain reports whether the texts may have a key, which has passed through alphanumericLower.
func (f gramFilter) mayContain(key string) bool {
	if f == nil {
		return true
	}
	for bit := range f.bitsOf(key) {
		if f[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}

// bitsOf yields the bits that the grams of a text set.
func (f gramFilter) bitsOf(text string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		const multiplier = 0x9e3779b97f4a7c15
		gram, lastDigit := uint32(0), -gramBytes
		for at := range len(text) {
			gram = gram<<8 | uint32(text[at])
			if isDigit(rune(text[at])) {
				lastDigit = at
			}
			if at < gramBytes-1 {
				continue
			}
			bits := 1
			if at-lastDigit < gramBytes {
				bits = digitGramBits
			}
			hash := uint64(gram)
			for range bits {
				hash = (hash ^ hash>>29) * multiplier
				if !yield((hash >> 32) * uint64(64*len(f)) >> 32) {
					return
				}
			}
		}
	}
}
