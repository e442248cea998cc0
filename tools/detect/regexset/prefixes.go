package regexset

import (
	"regexp/syntax"
	"sort"
	"unicode"
	"unicode/utf8"
)

// A literalPrefix is plain text with which a match may begin. Sorted heads serve as a trie,
// so a list of a million words costs a few binary searches for a character. As steps
// they would cost a thread for each word.
type literalPrefix struct {
	// text starts with a byte for its manner: the syntax.EmptyOp that must hold before
	// it, and anyCase if the rest is folded.
	text string
	exit thread
}

const (
	ignoreCaseFlag = 0x80
	// maxPrefixBytes, in bytes, bounds how many cursors of one manner a text keeps alive.
	maxPrefixBytes = 64
)

// FoldCase returns the same character for all the cases of a letter.
func FoldCase(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToUpper(r)
	}
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

// A cursor is the heads, from and up to two places, whose first bytes a text has spelt.
type cursor struct{ from, to, bytes uint32 }

// roots returns a cursor for each manner.
func (p *program) roots() (roots []cursor) {
	for from := 0; from < len(p.prefixes); {
		manner := p.prefixes[from].text[0]
		to := sort.Search(len(p.prefixes), func(n int) bool { return p.prefixes[n].text[0] > manner })
		roots, from = append(roots, cursor{uint32(from), uint32(to), 1}), to
	}
	return roots
}

// requiredAssertions returns what must hold where a root's heads begin.
func (p *program) requiredAssertions(root cursor) syntax.EmptyOp {
	return syntax.EmptyOp(p.prefixes[root.from].text[0] &^ ignoreCaseFlag)
}

// advanceCursor adds the exits of the heads that a cursor has spelt in full, and moves it
// over a character. It comes back empty if no head goes on that way.
func (p *program) advanceCursor(c cursor, on rune, exits []thread) (cursor, []thread) {
	manner := p.prefixes[c.from].text[0]
	for ; c.from < c.to && len(p.prefixes[c.from].text) == int(c.bytes); c.from++ {
		exits = append(exits, p.prefixes[c.from].exit)
	}
	if on == endOfText || c.from == c.to {
		return cursor{}, exits
	}
	if manner&ignoreCaseFlag != 0 {
		on = FoldCase(on)
	}
	var room [utf8.UTFMax]byte
	for _, b := range utf8.AppendRune(room[:0], on) {
		heads, at := p.prefixes[c.from:c.to], c.bytes
		from := sort.Search(len(heads), func(n int) bool { return heads[n].text[at] >= b })
		count := sort.Search(len(heads)-from, func(n int) bool { return heads[from+n].text[at] > b })
		c = cursor{c.from + uint32(from), c.from + uint32(from+count), at + 1}
	}
	return c, exits
}
