package regexset

import (
	"regexp/syntax"
	"sort"
	"unicode"
	"unicode/utf8"
)

// literalPrefix is plain text with which a match may begin. Sorted prefixes serve as a trie, so
// a list of a million words costs a few binary searches for a character. As NFA instructions
// they would cost a thread for each word.
type literalPrefix struct {
	// text starts with a flags byte: the syntax.EmptyOp that must hold before the prefix, and
	// ignoreCaseFlag if the rest is case-folded.
	text string
	// exit is the instruction at which a match continues after the prefix.
	exit thread
}

const (
	ignoreCaseFlag = 0x80
	// maxPrefixBytes bounds how many cursors with the same flags a text keeps alive.
	maxPrefixBytes = 64
)

// FoldCase maps all the cases of a letter to the same character.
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

// cursor is a node of the prefix trie: the range prefixes[from:to], whose first bytes the text
// has matched.
type cursor struct{ from, to, bytes uint32 }

// roots returns the starting cursor for each distinct flags byte.
func (p *program) roots() (roots []cursor) {
	for from := 0; from < len(p.prefixes); {
		flags := p.prefixes[from].text[0]
		to := sort.Search(len(p.prefixes), func(n int) bool { return p.prefixes[n].text[0] > flags })
		roots, from = append(roots, cursor{uint32(from), uint32(to), 1}), to
	}
	return roots
}

// requiredAssertions returns the assertions that must hold where a root's prefixes begin.
func (p *program) requiredAssertions(root cursor) syntax.EmptyOp {
	return syntax.EmptyOp(p.prefixes[root.from].text[0] &^ ignoreCaseFlag)
}

// advanceCursor moves a cursor over a character, after appending the exits of the prefixes that
// it has matched in full. The cursor comes back empty if no prefix continues that way.
func (p *program) advanceCursor(c cursor, on rune, exits []thread) (cursor, []thread) {
	flags := p.prefixes[c.from].text[0]
	for ; c.from < c.to && len(p.prefixes[c.from].text) == int(c.bytes); c.from++ {
		exits = append(exits, p.prefixes[c.from].exit)
	}
	if on == endOfText || c.from == c.to {
		return cursor{}, exits
	}
	if flags&ignoreCaseFlag != 0 {
		on = FoldCase(on)
	}
	var room [utf8.UTFMax]byte
	for _, b := range utf8.AppendRune(room[:0], on) {
		prefixes, at := p.prefixes[c.from:c.to], c.bytes
		from := sort.Search(len(prefixes), func(n int) bool { return prefixes[n].text[at] >= b })
		count := sort.Search(len(prefixes)-from, func(n int) bool { return prefixes[from+n].text[at] > b })
		c = cursor{c.from + uint32(from), c.from + uint32(from+count), at + 1}
	}
	return c, exits
}
