package regexset

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// program is the NFA of some patterns, and is immutable. A match begins with a literal prefix,
// and continues from the prefix's exit through the instructions.
type program struct {
	prefixes     []literalPrefix
	instructions []instruction
	classes      []charClass
}

// thread is an NFA thread: the index of the instruction that it runs next.
type thread = uint32

// instruction is one state of the NFA.
type instruction struct {
	op opcode
	// subsumedBy is how many of the following instructions match everything that this one does:
	// those of the same gap with more of it left. Dropping this thread for one of theirs leaves
	// x.{0,40}y with forty states, and not one for each set of positions where an x stood.
	subsumedBy uint16
	next       thread
	arg        uint32
}

type opcode uint8

// The opcodes. Each comment says what the instruction's arg is.
const (
	opFail   opcode = iota
	opMatch         // The index of the pattern.
	opSplit         // The other thread.
	opAssert        // A syntax.EmptyOp.
	opClass         // The index of a class.
)

// charClass is a set of characters, with a bitmap for the ASCII ones.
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

// bytes estimates the program's memory.
func (p *program) bytes() int {
	const instructionBytes, classBytes, prefixBytes = 12, 64, 24
	size := len(p.instructions)*instructionBytes + len(p.classes)*classBytes
	for _, h := range p.prefixes {
		size += len(h.text) + prefixBytes
	}
	return size
}

// mergePrograms makes one program of many patterns, with its prefixes sorted.
func mergePrograms(patterns []*Pattern) *program {
	var prefixes, instructions, classes int
	for _, p := range patterns {
		prefixes, instructions, classes = prefixes+len(p.prefixes), instructions+len(p.instructions), classes+len(p.classes)
	}
	all := &program{make([]literalPrefix, 0, prefixes), make([]instruction, 0, instructions), make([]charClass, 0, classes)}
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

// prune drops from a sorted list the threads that later ones subsume.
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
// They decide the columns of the transition table.
func (p *program) asciiDistinctions() map[asciiSet]struct{} {
	sets := map[asciiSet]struct{}{setOf(syntax.IsWordChar): {}, {1 << '\n'}: {}}
	for n := range p.classes {
		sets[p.classes[n].ascii] = struct{}{}
	}
	var used [2][256]bool // By whether case is ignored.
	for _, h := range p.prefixes {
		letters := &used[h.text[0]/ignoreCaseFlag]
		for at := 1; at < len(h.text); at++ {
			letters[h.text[at]] = true
		}
	}
	for c := range rune(utf8.RuneSelf) {
		if used[0][c] {
			sets[setOf(func(r rune) bool { return r == c })] = struct{}{}
		}
		if used[1][c] {
			sets[setOf(func(r rune) bool { return FoldCase(r) == c })] = struct{}{}
		}
	}
	return sets
}
