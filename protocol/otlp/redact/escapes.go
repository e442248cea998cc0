package redact

import (
	"sort"
)

// An offsetPair is the place just after an escape, in the unescaped text and as written.
type offsetPair struct{ unescaped, original int }

type offsetMap []offsetPair

func (o *offsetMap) add(unescaped, original int) { *o = append(*o, offsetPair{unescaped, original}) }

func (o offsetMap) original(plain int) int {
	n := sort.Search(len(o), func(n int) bool { return o[n].unescaped > plain })
	if n == 0 {
		return plain
	}
	return o[n-1].original + plain - o[n-1].unescaped
}

// hasOddQuotes reports whether a stretch of JSON enters or leaves a string.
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
