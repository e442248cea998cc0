package analysis

import "unicode/utf8"

// A Sieve tells by its first letter, which stemming never changes, that a word is not
// in a query. That spares a scan for the query the terms of most words.
type Sieve uint64

const everyWord = ^Sieve(0)

// SieveFor returns the sieve that lets through every word with a term of the query.
func SieveFor(query string) (sieve Sieve) {
	query = plainQuery(query)
	Scan(query, func(token Token) {
		if token.Start < len(query) {
			sieve |= initial(query[token.Start])
		}
	})
	return sieve
}

// initial ignores case. A letter beyond ASCII may fold to any other.
func initial(first byte) Sieve {
	if first >= utf8.RuneSelf {
		return everyWord
	}
	return 1 << ((first | 0x20) % 64)
}
