package regexset

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A program is the NFA of some patterns, and is never changed once it is made. A
// match begins with a head, and goes on from the head's exit through the steps.
type program struct {
	prefixes     []literalPrefix
	instructions []instruction
	classes      []charClass
}

// A thread is the place of a step.
type thread = uint32

type instruction struct {
	op opcode
	// subsumedBy is how many of the steps after it match all that it does: those of the
	// same gap with more of it left. Dropping its thread for one of theirs leaves
	// x.{0,40}y forty states, and not one for each set of places where an x stood.
	subsumedBy uint16
	next       thread
	arg        uint32
}

type opcode uint8

// Each action says what its step's arg is.
const (
	opFail   opcode = iota
	opMatch         // The place of the pattern.
	opSplit         // The other thread.
	opAssert        // A syntax.EmptyOp.
	opClass         // The place of a class.
)

// A charClass is a set of characters.
type charClass struct {
	ascii asciiSet
	all   syntax.Inst
}

func (c *charClass) has(r rune) bool {
	if r < utf8.RuneSelf {
		return r != endOfText && c.ascii.has(r)
	}
	return c.all.MatchRune(r)
}

type asciiSet [2]uint64

func (s *asciiSet) has(c rune) bool { return s[c>>6&1]>>(c&63)&1 != 0 }

func setOf(has func(rune) bool) (set asciiSet) {
	for c := range rune(utf8.RuneSelf) {
		if has(c) {
			set[c>>6] |= 1 << (c & 63)
		}
	}
	return set
}

func (p *program) bytes() int {
	const stepBytes, classBytes, headBytes = 12, 64, 24
	size := len(p.instructions)*stepBytes + len(p.classes)*classBytes
	for _, h := range p.prefixes {
		size += len(h.text) + headBytes
	}
	return size
}

// mergePrograms makes one program of many patterns, with its heads in order.
func mergePrograms(patterns []*Pattern) *program {
	var heads, steps, classes int
	for _, p := range patterns {
		heads, steps, classes = heads+len(p.prefixes), steps+len(p.instructions), classes+len(p.classes)
	}
	all := &program{make([]literalPrefix, 0, heads), make([]instruction, 0, steps), make([]charClass, 0, classes)}
	for n, p := range patterns {
		first := thread(len(all.instructions))
		for _, h := range p.prefixes {
			all.prefixes = append(all.prefixes, literalPrefix{h.text, first + h.exit})
		}
		moved := [...]uint32{opMatch: uint32(n), opSplit: first, opClass: uint32(len(all.classes))}
		for _, s := range p.instructions {
			all.instructions = append(all.instructions, instruction{s.op, s.subsumedBy, first + s.next, moved[s.op] + s.arg})
		}
		all.classes = append(all.classes, p.classes...)
	}
	slices.SortFunc(all.prefixes, func(a, b literalPrefix) int {
		if order := strings.Compare(a.text, b.text); order != 0 {
			return order
		}
		return cmp.Compare(a.exit, b.exit)
	})
	all.prefixes = slices.Compact(all.prefixes)
	return all
}

// prune drops the threads that others outdo, from a list in order.
func (p *program) prune(threads []thread) []thread {
	kept := threads[:0]
	for n, t := range threads {
		if n+1 == len(threads) || threads[n+1] > t+thread(p.instructions[t].subsumedBy) {
			kept = append(kept, t)
		}
	}
	return kept
}

// asciiDistinctions returns the sets of ASCII characters that the program tells from the rest.
func (p *program) asciiDistinctions() map[asciiSet]struct{} {
	sets := map[asciiSet]struct{}{setOf(syntax.IsWordChar): {}, {1 << '\n'}: {}}
	for n := range p.classes {
		sets[p.classes[n].ascii] = struct{}{}
	}
	var spelt [2][256]bool // By whether case is ignored.
	for _, h := range p.prefixes {
		letters := &spelt[h.text[0]/ignoreCaseFlag]
		for at := 1; at < len(h.text); at++ {
			letters[h.text[at]] = true
		}
	}
	for c := range rune(utf8.RuneSelf) {
		if spelt[0][c] {
			sets[setOf(func(r rune) bool { return r == c })] = struct{}{}
		}
		if spelt[1][c] {
			sets[setOf(func(r rune) bool { return FoldCase(r) == c })] = struct{}{}
		}
	}
	return sets
}
