package redact

import (
	"sort"
	"strconv"
	"strings"
)

// An offsetPair is the place just after an escape, in the unescaped text and as written.
type offsetPair struct{ unescaped, original int }

type offsetMap []offsetPair

func (o offsetMap) original(plain int) int {
	n := sort.Search(len(o), func(n int) bool { return o[n].unescaped > plain })
	if n == 0 {
		return plain
	}
	return o[n-1].original + plain - o[n-1].unescaped
}

// unescape undoes JSON's escapes. A run of backslashes counts as one, which reads
// JSON that is quoted inside JSON, to any depth. places may be nil.
func unescape(text string, places *offsetMap) string {
	at := strings.IndexByte(text, '\\')
	if at < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	rest := text
	for ; at >= 0; at = strings.IndexByte(rest, '\\') {
		plain.WriteString(rest[:at])
		rest = strings.TrimLeft(rest[at:], `\`)
		r, size := escaped(rest)
		plain.WriteRune(r)
		rest = rest[size:]
		if places != nil {
			*places = append(*places, offsetPair{plain.Len(), len(text) - len(rest)})
		}
	}
	plain.WriteString(rest)
	return plain.String()
}

// escaped reads what follows a backslash.
func escaped(text string) (r rune, size int) {
	if text == "" {
		return '\\', 0
	}
	if at := strings.IndexByte(`"/nrtbf`, text[0]); at >= 0 {
		return rune("\"/\n\r\t\b\f"[at]), 1
	}
	if text[0] == 'u' && len(text) >= 5 {
		if unit, err := strconv.ParseUint(text[1:5], 16, 16); err == nil {
			return rune(unit), 5
		}
	}
	return '\\', 0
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
