package redact

import (
	"sort"
)

// offsetPair is the offset just after an escape, in the unescaped text and in the
// original.
type offsetPair struct{ unescaped, original int }

// offsetMap maps offsets in an unescaped text back to the original. It has a pair for
// each escape, in order.
type offsetMap []offsetPair

// original converts an offset in the unescaped text to one in the original.
func (o offsetMap) original(plain int) int {
	n := sort.Search(len(o), func(n int) bool { return o[n].unescaped > plain })
	if n == 0 {
		return plain
	}
	return o[n-1].original + plain - o[n-1].unescaped
}

// hasOddQuotes reports whether a piece of JSON has an odd number of unescaped quotes,
// and so enters or leaves a string.
func hasOddQuotes(text string) (odd bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			odd = !odd
		}
	}
	return odd
}
