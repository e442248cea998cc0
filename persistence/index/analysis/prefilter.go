package analysis

import "unicode/utf8"

// Prefilter is the set of the first letters of a query's words, as a bit mask. Stemming
// never changes a first letter, so a scan for the query can skip computing the term of
// any word that starts with another, which is most words.
type Prefilter uint64

const everyWord = ^Prefilter(0)

// NewPrefilter returns a prefilter that passes every word with a term of the query.
func NewPrefilter(query string) (filter Prefilter) {
	query = unescapeQuery(query)
	Scan(query, func(token Token) {
		if token.Start < len(query) {
			filter |= firstByteMask(query[token.Start])
		}
	})
	return filter
}

// firstByteMask returns the bit for a word's first byte, ignoring case. A letter beyond
// ASCII may normalize to any other, so it has every bit.
func firstByteMask(first byte) Prefilter {
	if first >= utf8.RuneSelf {
		return everyWord
	}
	return 1 << ((first | 0x20) % 64)
}
