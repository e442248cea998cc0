// Package analysis is the text analyzer of the search index: it splits text into tokens,
// normalizes and stems them into terms, and parses and matches queries. The index and
// the snippets both use it, so they agree. It imports only protocol/wire.
package analysis

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Term identifies a word regardless of its case, accents and English ending. It is part
// of the hash of the word's stem, and never zero. Stored indexes depend on how it is
// computed.
type Term uint64

// TermBits is the number of bits that a Term uses.
const TermBits = 48

func termOf(hash uint64) Term { return Term(max(hash>>(64-TermBits), 1)) }

// Label returns the term for an exact value of a field, ignoring case. No word has it.
func Label(field, value string) Term {
	label := append(append(append(make([]byte, 0, 128), 0), field...), 0)
	if !isASCII(value) {
		return termOf(xxh3.Hash(append(label, cases.Fold().String(value)...)))
	}
	for _, c := range []byte(value) {
		if asciiClasses[c] == upper {
			c |= 0x20
		}
		label = append(label, c)
	}
	return termOf(xxh3.Hash(label))
}

// stemmer turns words into terms. It remembers recent ones, since stemming costs
// fifty times what a look-up does.
type stemmer struct {
	cache [1 << 15]struct {
		hash uint64
		term Term
	}
	normalized []byte
	env        snowballstem.Env
}

var stemmers = sync.Pool{New: func() any { return new(stemmer) }}

// longestStemmed is longer than any English word or usual identifier.
const longestStemmed = 64

// endingLetters are the last letters of every ending that the stemmer changes, so other
// words need not go through it.
const endingLetters = "cdegilmnrsty"

// term returns the term for a word of letters, digits and connectors, from the cache if
// it can. It ignores the connectors.
func (s *stemmer) term(word string) Term {
	hash := xxh3.HashString(word)
	slot := &s.cache[hash%uint64(len(s.cache))]
	if slot.hash != hash {
		slot.hash, slot.term = hash, s.compute(word)
	}
	return slot.term
}

// compute normalizes a word, stems it if it may be English, and hashes the result.
func (s *stemmer) compute(word string) Term {
	if !isASCII(word) {
		word = Normalize(word)
	}
	isEnglish := len(word) > 2 && len(word) <= longestStemmed
	s.normalized = s.normalized[:0]
	for _, c := range []byte(word) {
		if c >= utf8.RuneSelf {
			s.normalized, isEnglish = append(s.normalized, c), false
		} else if class := asciiClasses[c]; class != connector {
			s.normalized, isEnglish = append(s.normalized, c|0x20), isEnglish && class != digit
		}
	}
	if !isEnglish || len(s.normalized) == 0 || strings.IndexByte(endingLetters, s.normalized[len(s.normalized)-1]) < 0 {
		return termOf(xxh3.Hash(s.normalized))
	}
	s.env.SetCurrent(string(s.normalized))
	english.Stem(&s.env)
	return termOf(xxh3.HashString(s.env.Current()))
}

// plainLetters are the accented letters that Unicode does not decompose.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe", "’", "")

// Normalize returns a word without its case and accents.
func Normalize(word string) string {
	return plainLetters.Replace(strings.Map(func(r rune) rune {
		if unicode.Is(accents, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(word))))
}

// accents are the optional marks of the Latin, Greek, Cyrillic, Hebrew and Arabic
// scripts. In other scripts a mark is part of the spelling.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, {Lo: 0x0591, Hi: 0x05c7, Stride: 1}, {Lo: 0x064b, Hi: 0x065f, Stride: 1},
}}

func isASCII(text string) bool {
	for _, c := range []byte(text) {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
