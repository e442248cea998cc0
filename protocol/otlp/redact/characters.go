package redact

import "strings"

// A class is a set of bytes.
type class [256]bool

func classOf(members string) *class {
	var c class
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
	digit   = classOf(digits)
	capital = classOf(capitals)
	letter  = classOf(letters)
	word    = classOf(letters + digits + "_")
)

// is reports whether the text has a byte of the class at a place, which may be outside it.
func (s *search) is(c *class, at int) bool { return uint(at) < uint(len(s.text)) && c[s.text[at]] }

// after returns the end of the run of the class that starts at a place.
func (s *search) after(c *class, at int) int {
	for s.is(c, at) {
		at++
	}
	return at
}

// before returns the start of the run of the class that ends at a place.
func (s *search) before(c *class, at int) int {
	for s.is(c, at-1) {
		at--
	}
	return at
}

// each visits the places of a mark. visit returns where to go on, which is past the mark's start.
func (s *search) each(mark string, visit func(at int) (next int)) {
	for from := 0; ; {
		at := strings.Index(s.text[from:], mark)
		if at < 0 {
			return
		}
		from = visit(from + at)
	}
}

// leadIn returns the few words before a place, which may say what stands there.
func (s *search) leadIn(at int) string {
	const reach = 24
	return strings.TrimRight(strings.ToLower(s.text[max(at-reach, 0):at]), " :=\"'#")
}
