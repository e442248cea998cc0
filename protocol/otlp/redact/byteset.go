package redact

import "strings"

// A byteSet is a set of bytes.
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

// is reports whether the text has a byte of the class at a place, which may be outside it.
func (s *scanner) is(c *byteSet, at int) bool { return uint(at) < uint(len(s.text)) && c[s.text[at]] }

// runEnd returns the end of the run of the class that starts at a place.
func (s *scanner) runEnd(c *byteSet, at int) int {
	for s.is(c, at) {
		at++
	}
	return at
}

// runStart returns the start of the run of the class that ends at a place.
func (s *scanner) runStart(c *byteSet, at int) int {
	for s.is(c, at-1) {
		at--
	}
	return at
}

// eachOccurrence visits the places of a mark. visit returns where to go on, which is past the mark's start.
func (s *scanner) eachOccurrence(mark string, visit func(at int) (next int)) {
	for from := 0; ; {
		at := strings.Index(s.text[from:], mark)
		if at < 0 {
			return
		}
		from = visit(from + at)
	}
}

// precedingText returns the few words before a place, which may say what stands there.
func (s *scanner) precedingText(at int) string {
	const reach = 24
	return strings.TrimRight(strings.ToLower(s.text[max(at-reach, 0):at]), " :=\"'#")
}
