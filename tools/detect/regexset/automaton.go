package regexset

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A state is the place of its row in the table of moves.
type state = int32

// A move is the next state, or its complement if some pattern has matched on the
// way there. So every move that needs attention is negative.
type move = int32

const (
	unknown   move = -1 // The complement of row 0, which is no state's.
	endOfText rune = -1
	// Column 0 is always unknown. Backslashes and bytes outside ASCII lead there.
	endColumn   = 1
	firstColumn = 2
	entryBytes  = 64 // About what a map and a slice spend on an entry.
)

// A situation is what a state stands for.
type situation struct {
	previous rune     // Stands for the last character, as far as ^, $ and \b can tell.
	cursors  []cursor // The oldest first.
	threads  []thread // In order.
	matched  []uint32 // The patterns that ended just before the last character.
}

func (s situation) clone() situation {
	return situation{s.previous, slices.Clone(s.cursors), slices.Clone(s.threads), slices.Clone(s.matched)}
}

// An automaton is the DFA of a program, built as texts call for its moves. A move
// costs a few nanoseconds to build for each thread, and more for each cursor.
type automaton struct {
	*program
	starts  []cursor
	columns [utf8.RuneSelf]uint8
	plain   [256]uint8 // The columns of the bytes that stand for themselves.
	width   int32

	moves      []move
	wide       map[wideMove]move
	situations []situation
	pooled     situation // Holds the slices of the situations.
	// states are by a hash of the situation. Of two that collide, the later is found.
	states map[uint64]state
	start  state
	size   int // Bytes, roughly.
	effort int // Steps visited. The caller resets it.
	builds uint64

	// Room for a build.
	visited, reached threadSet
	stack            []thread
	next             situation
}

// A wideMove is on a character outside ASCII.
type wideMove struct {
	from state
	on   rune
}

func newAutomaton(p *program) *automaton {
	a := &automaton{program: p, starts: p.roots(), wide: map[wideMove]move{}, states: map[uint64]state{}}
	a.visited, a.reached = newThreadSet(len(p.steps)), newThreadSet(len(p.steps))
	// Two characters share a column unless some set has only one of them.
	for set := range p.distinctions() {
		var renumbered [2][firstColumn + utf8.RuneSelf]uint8
		a.width = firstColumn
		for c := range rune(utf8.RuneSelf) {
			column := &renumbered[0][a.columns[c]]
			if set.has(c) {
				column = &renumbered[1][a.columns[c]]
			}
			if *column == 0 {
				*column, a.width = uint8(a.width), a.width+1
			}
			a.columns[c] = *column
		}
	}
	copy(a.plain[:], a.columns[:])
	a.plain['\\'] = 0
	a.forget()
	return a
}

// forget drops every state.
func (a *automaton) forget() {
	a.moves, a.situations, a.size = a.moves[:0], a.situations[:0], 0
	a.pooled = situation{0, a.pooled.cursors[:0], a.pooled.threads[:0], a.pooled.matched[:0]}
	clear(a.wide)
	clear(a.states)
	a.addRow(situation{})
	a.start = a.stateOf(situation{previous: endOfText})
}

func (a *automaton) addRow(s situation) {
	a.situations = append(a.situations, s)
	for range a.width {
		a.moves = append(a.moves, unknown)
	}
}

func (a *automaton) situationOf(s state) situation { return a.situations[s/a.width] }

// stateOf copies the situation if it is new.
func (a *automaton) stateOf(s situation) state {
	const multiplier = 0x9e3779b97f4a7c15
	hash := uint64(s.previous)
	for _, c := range s.cursors {
		hash = (hash + uint64(c.from)<<8 + uint64(c.bytes)) * multiplier
	}
	for _, numbers := range [...][]uint32{s.threads, s.matched} {
		hash = bits.RotateLeft64(hash, 32)
		for _, n := range numbers {
			hash = (hash + uint64(n) + 1) * multiplier
		}
	}
	if known, ok := a.states[hash]; ok {
		if k := a.situationOf(known); k.previous == s.previous && slices.Equal(k.cursors, s.cursors) && slices.Equal(k.threads, s.threads) && slices.Equal(k.matched, s.matched) {
			return known
		}
	}
	added := state(len(a.moves))
	a.states[hash] = added
	a.addRow(situation{s.previous, keep(&a.pooled.cursors, s.cursors), keep(&a.pooled.threads, s.threads), keep(&a.pooled.matched, s.matched)})
	a.size += 2*entryBytes + 4*(3*len(s.cursors)+len(s.threads)+len(s.matched)+int(a.width))
	return added
}

// keep returns a copy of some items, at the end of a pool.
func keep[T any](pool *[]T, items []T) []T {
	*pool = append(*pool, items...)
	return (*pool)[len(*pool)-len(items):]
}

// move is never unknown.
func (a *automaton) move(from state, on rune) move {
	if on >= utf8.RuneSelf {
		m, ok := a.wide[wideMove{from, on}]
		if !ok {
			m = a.build(from, on)
			a.wide[wideMove{from, on}] = m
			a.size += entryBytes / 2
		}
		return m
	}
	cell := from + endColumn
	if on != endOfText {
		cell = from + int32(a.columns[on])
	}
	if a.moves[cell] == unknown {
		m := a.build(from, on) // It may reallocate the table.
		a.moves[cell] = m
	}
	return a.moves[cell]
}

// build takes a state's cursors and threads, and a new cursor for each root, over a character.
func (a *automaton) build(from state, on rune) move {
	const cursorEffort = 16
	now := a.situationOf(from)
	holds := syntax.EmptyOpContext(now.previous, on)
	next := situation{standIn(on), a.next.cursors[:0], a.next.threads[:0], a.next.matched[:0]}
	stack := a.stack[:0]
	follow := func(c cursor) {
		if c, stack = a.follow(c, on, stack); c.from < c.to {
			next.cursors = append(next.cursors, c)
		}
		a.effort += cursorEffort
	}
	for _, c := range now.cursors {
		follow(c)
	}
	for _, root := range a.starts {
		if a.needs(root)&^holds == 0 {
			follow(root)
		}
	}
	stack = append(stack, now.threads...)
	for at := 0; at < len(stack); at++ {
		switch s := &a.steps[stack[at]]; {
		case s.does == reads:
			if a.classes[s.arg].has(on) {
				a.reached.add(s.next)
			}
		case !a.visited.add(stack[at]):
		case s.does == forks:
			stack = append(stack, s.next, s.arg)
		case s.does == asserts && syntax.EmptyOp(s.arg)&^holds == 0:
			stack = append(stack, s.next)
		case s.does == matches:
			next.matched = append(next.matched, s.arg)
		}
	}
	a.visited.empty()
	next.threads = a.prune(a.reached.drain(next.threads))
	slices.Sort(next.matched)
	a.stack, a.next, a.effort, a.builds = stack, next, a.effort+len(stack), a.builds+1
	if len(next.matched) > 0 {
		return ^a.stateOf(next)
	}
	return a.stateOf(next)
}

func standIn(r rune) rune {
	switch {
	case r == '\n':
		return r
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

// glide takes two states through a text until a move needs attention, and returns
// how far it came. Each look-up waits for the one before it, so the second state
// costs almost nothing.
func (a *automaton) glide(text string, first, second state) (int, state, state) {
	moves, columns := a.moves, &a.plain
	for at := range len(text) {
		column := uint32(columns[text[at]])
		one, other := moves[uint32(first)+column], moves[uint32(second)+column]
		if one|other < 0 {
			return at, first, second
		}
		first, second = one, other
	}
	return len(text), first, second
}
