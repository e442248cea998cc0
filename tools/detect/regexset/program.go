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
	heads   []head
	steps   []step
	classes []class
}

// A thread is the place of a step.
type thread = uint32

type step struct {
	does action
	// outdone is how many of the steps after it match all that it does: those of the
	// same gap with more of it left. Dropping its thread for one of theirs leaves
	// x.{0,40}y forty states, and not one for each set of places where an x stood.
	outdone uint16
	next    thread
	arg     uint32
}

type action uint8

// Each action says what its step's arg is.
const (
	fails   action = iota
	matches        // The place of the pattern.
	forks          // The other thread.
	asserts        // A syntax.EmptyOp.
	reads          // The place of a class.
)

// A class is a set of characters.
type class struct {
	ascii asciiSet
	all   syntax.Inst
}

func (c *class) has(r rune) bool {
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
	size := len(p.steps)*stepBytes + len(p.classes)*classBytes
	for _, h := range p.heads {
		size += len(h.text) + headBytes
	}
	return size
}

// join makes one program of many patterns, with its heads in order.
func join(patterns []*Pattern) *program {
	var heads, steps, classes int
	for _, p := range patterns {
		heads, steps, classes = heads+len(p.heads), steps+len(p.steps), classes+len(p.classes)
	}
	all := &program{make([]head, 0, heads), make([]step, 0, steps), make([]class, 0, classes)}
	for n, p := range patterns {
		first := thread(len(all.steps))
		for _, h := range p.heads {
			all.heads = append(all.heads, head{h.text, first + h.exit})
		}
		moved := [...]uint32{matches: uint32(n), forks: first, reads: uint32(len(all.classes))}
		for _, s := range p.steps {
			all.steps = append(all.steps, step{s.does, s.outdone, first + s.next, moved[s.does] + s.arg})
		}
		all.classes = append(all.classes, p.classes...)
	}
	slices.SortFunc(all.heads, func(a, b head) int {
		if order := strings.Compare(a.text, b.text); order != 0 {
			return order
		}
		return cmp.Compare(a.exit, b.exit)
	})
	all.heads = slices.Compact(all.heads)
	return all
}

// prune drops the threads that others outdo, from a list in order.
func (p *program) prune(threads []thread) []thread {
	kept := threads[:0]
	for n, t := range threads {
		if n+1 == len(threads) || threads[n+1] > t+thread(p.steps[t].outdone) {
			kept = append(kept, t)
		}
	}
	return kept
}

// distinctions returns the sets of ASCII characters that the program tells from the rest.
func (p *program) distinctions() map[asciiSet]struct{} {
	sets := map[asciiSet]struct{}{setOf(syntax.IsWordChar): {}, {1 << '\n'}: {}}
	for n := range p.classes {
		sets[p.classes[n].ascii] = struct{}{}
	}
	var spelt [2][256]bool // By whether case is ignored.
	for _, h := range p.heads {
		letters := &spelt[h.text[0]/anyCase]
		for at := 1; at < len(h.text); at++ {
			letters[h.text[at]] = true
		}
	}
	for c := range rune(utf8.RuneSelf) {
		if spelt[0][c] {
			sets[setOf(func(r rune) bool { return r == c })] = struct{}{}
		}
		if spelt[1][c] {
			sets[setOf(func(r rune) bool { return Fold(r) == c })] = struct{}{}
		}
	}
	return sets
}
