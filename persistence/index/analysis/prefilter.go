package analysis

import "unicode/utf8"

// A Prefilter tells by its first letter, which stemming never changes, that a word is not
// in a query. That spares a scan for the query the terms of most words.
type Prefilter uint64

const everyWord = ^Prefilter(0)

// NewPrefilter returns the sieve that lets through every word with a term of the query.
func NewPrefilter(query string) (sieve Prefilter) {
	query = unescapeQuery(query)
	Scan(query, func(token Token) {
		if token.Start < len(query) {
			sieve |= firstByteMask(query[token.Start])
		}
	})
	return sieve
}

// firstByteMask ignores case. A letter beyond ASCII may fold to any other.
func firstByteMask(first byte) Prefilter {
	if first >= utf8.RuneSelf {
		return everyWord
	}
	return 1 << ((first | 0x20) % 64)
}
