package redact

import "strings"

// byteSet is a set of bytes, as a lookup table.
type byteSet [256]bool

func newByteSet(members string) *byteSet {
	var c byteSet
	for i := range len(members) {
		c[members[i]] = true
	}
	return &c
}

const (
	digits   = "0123456789"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters  = capitals + "abcdefghijklmnopqrstuvwxyz"
)

var (
	digit   = newByteSet(digits)
	capital = newByteSet(capitals)
	letter  = newByteSet(letters)
	word    = newByteSet(letters + digits + "_")
)

// is reports whether the byte at an offset is in the set. It is false outside the text.
func (s *scanner) is(c *byteSet, at int) bool { return uint(at) < uint(len(s.text)) && c[s.text[at]] }

// runEnd returns the end of the run of the set's bytes that starts at an offset.
func (s *scanner) runEnd(c *byteSet, at int) int {
	for s.is(c, at) {
		at++
	}
	return at
}

// runStart returns the start of the run of the set's bytes that ends at an offset.
func (s *scanner) runStart(c *byteSet, at int) int {
	for s.is(c, at-1) {
		at--
	}
	return at
}

// eachOccurrence calls visit with the offset of each occurrence of mark. visit returns
// the offset at which to go on, which must be greater.
func (s *scanner) eachOccurrence(mark string, visit func(at int) (next int)) {
	for from := 0; ; {
		at := strings.Index(s.text[from:], mark)
		if at < 0 {
			return
		}
		from = visit(from + at)
	}
}

// precedingText returns the few words before an offset, in lower case and without
// trailing punctuation. They may be a label such as "phone".
func (s *scanner) precedingText(at int) string {
	const reach = 24
	return strings.TrimRight(strings.ToLower(s.text[max(at-reach, 0):at]), " :=\"'#")
}
