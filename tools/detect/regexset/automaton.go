package regexset

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// stateID identifies a DFA state. It is the offset of the state's row in the transition table.
type stateID = int32

// transition is an entry of the transition table: the next state, or its bitwise complement if
// some pattern has matched on the way there. So every transition that needs the slow path is
// negative.
type transition = int32

const (
	unknownTransition transition = -1 // The complement of row 0, which is no state's.
	endOfText         rune       = -1
	// Column 0 always holds unknownTransition. Backslashes and bytes outside ASCII lead there.
	endColumn   = 1
	firstColumn = 2
	entryBytes  = 64 // About what a map and a slice spend on an entry.
)

// dfaState is the content of a DFA state: the NFA threads and prefix cursors that are alive.
type dfaState struct {
	previous rune     // Represents the last character, as far as ^, $ and \b can tell.
	cursors  []cursor // The oldest first.
	threads  []thread // In order.
	matched  []uint32 // The patterns that ended just before the last character.
}

func (s dfaState) clone() dfaState {
	return dfaState{s.previous, slices.Clone(s.cursors), slices.Clone(s.threads), slices.Clone(s.matched)}
}

// automaton is the DFA of a program. It builds and caches each transition when a text first
// needs it, which costs a few nanoseconds for each thread, and more for each cursor.
type automaton struct {
	*program
	starts      []cursor
	columns     [utf8.RuneSelf]uint8
	byteColumns [256]uint8 // The columns of the bytes that stand for themselves.
	rowWidth    int32

	transitions []transition
	nonASCII    map[nonASCIIKey]transition
	dfaStates   []dfaState
	arena       dfaState // Backs the slices of dfaStates.
	// byHash finds a state by the hash of its dfaState. Of two that collide, the later is found.
	byHash map[uint64]stateID
	start  stateID
	size   int // Bytes, roughly.
	work   int // Instructions visited. The caller resets it.
	builds uint64

	// Scratch space for build.
	visited, reached threadSet
	stack            []thread
	next             dfaState
}

// nonASCIIKey is the key of a cached transition on a character outside ASCII.
type nonASCIIKey struct {
	from stateID
	on   rune
}

func newAutomaton(p *program) *automaton {
	a := &automaton{program: p, starts: p.roots(), nonASCII: map[nonASCIIKey]transition{}, byHash: map[uint64]stateID{}}
	a.visited, a.reached = newThreadSet(len(p.instructions)), newThreadSet(len(p.instructions))
	// Two characters share a column unless some set has only one of them.
	for set := range p.asciiDistinctions() {
		var renumbered [2][firstColumn + utf8.RuneSelf]uint8
		a.rowWidth = firstColumn
		for c := range rune(utf8.RuneSelf) {
			column := &renumbered[0][a.columns[c]]
			if set.has(c) {
				column = &renumbered[1][a.columns[c]]
			}
			if *column == 0 {
				*column, a.rowWidth = uint8(a.rowWidth), a.rowWidth+1
			}
			a.columns[c] = *column
		}
	}
	copy(a.byteColumns[:], a.columns[:])
	a.byteColumns['\\'] = 0
	a.reset()
	return a
}

// reset drops every cached state and transition.
func (a *automaton) reset() {
	a.transitions, a.dfaStates, a.size = a.transitions[:0], a.dfaStates[:0], 0
	a.arena = dfaState{0, a.arena.cursors[:0], a.arena.threads[:0], a.arena.matched[:0]}
	clear(a.nonASCII)
	clear(a.byHash)
	a.addRow(dfaState{})
	a.start = a.intern(dfaState{previous: endOfText})
}

func (a *automaton) addRow(s dfaState) {
	a.dfaStates = append(a.dfaStates, s)
	for range a.rowWidth {
		a.transitions = append(a.transitions, unknownTransition)
	}
}

func (a *automaton) lookup(s stateID) dfaState { return a.dfaStates[s/a.rowWidth] }

// intern returns the id of a state, and adds a copy of the state if it is new.
func (a *automaton) intern(s dfaState) stateID {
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
	if known, ok := a.byHash[hash]; ok {
		if k := a.lookup(known); k.previous == s.previous && slices.Equal(k.cursors, s.cursors) && slices.Equal(k.threads, s.threads) && slices.Equal(k.matched, s.matched) {
			return known
		}
	}
	added := stateID(len(a.transitions))
	a.byHash[hash] = added
	a.addRow(dfaState{s.previous, appendToArena(&a.arena.cursors, s.cursors), appendToArena(&a.arena.threads, s.threads), appendToArena(&a.arena.matched, s.matched)})
	a.size += 2*entryBytes + 4*(3*len(s.cursors)+len(s.threads)+len(s.matched)+int(a.rowWidth))
	return added
}

// appendToArena copies items to the end of an arena, and returns the copy.
func appendToArena[T any](pool *[]T, items []T) []T {
	*pool = append(*pool, items...)
	return (*pool)[len(*pool)-len(items):]
}

// transitionOn returns the transition from a state on a character, and builds it if it is not
// cached. It never returns unknownTransition.
func (a *automaton) transitionOn(from stateID, on rune) transition {
	if on >= utf8.RuneSelf {
		m, ok := a.nonASCII[nonASCIIKey{from, on}]
		if !ok {
			m = a.build(from, on)
			a.nonASCII[nonASCIIKey{from, on}] = m
			a.size += entryBytes / 2
		}
		return m
	}
	cell := from + endColumn
	if on != endOfText {
		cell = from + int32(a.columns[on])
	}
	if a.transitions[cell] == unknownTransition {
		m := a.build(from, on) // It may reallocate the table.
		a.transitions[cell] = m
	}
	return a.transitions[cell]
}

// build computes a transition: it advances the state's cursors and threads, and a new cursor for
// each root, over one character.
func (a *automaton) build(from stateID, on rune) transition {
	const cursorWork = 16
	now := a.lookup(from)
	holds := syntax.EmptyOpContext(now.previous, on)
	next := dfaState{contextRune(on), a.next.cursors[:0], a.next.threads[:0], a.next.matched[:0]}
	stack := a.stack[:0]
	follow := func(c cursor) {
		c, stack = a.advanceCursor(c, on, stack)
		if c.from < c.to {
			next.cursors = append(next.cursors, c)
		}
		a.work += cursorWork
	}
	for _, c := range now.cursors {
		follow(c)
	}
	for _, root := range a.starts {
		if a.requiredAssertions(root)&^holds == 0 {
			follow(root)
		}
	}
	stack = append(stack, now.threads...)
	for at := 0; at < len(stack); at++ {
		switch s := &a.instructions[stack[at]]; {
		case s.op == opClass:
			if a.classes[s.arg].has(on) {
				a.reached.add(s.next)
			}
		case !a.visited.add(stack[at]):
		case s.op == opSplit:
			stack = append(stack, s.next, s.arg)
		case s.op == opAssert && syntax.EmptyOp(s.arg)&^holds == 0:
			stack = append(stack, s.next)
		case s.op == opMatch:
			next.matched = append(next.matched, s.arg)
		}
	}
	a.visited.reset()
	next.threads = a.prune(a.reached.drain(next.threads))
	slices.Sort(next.matched)
	a.stack, a.next, a.work, a.builds = stack, next, a.work+len(stack), a.builds+1
	if len(next.matched) > 0 {
		return ^a.intern(next)
	}
	return a.intern(next)
}

// contextRune returns a representative of the characters that ^, $ and \b treat as they treat r,
// so that states which differ only in such a character are one state.
func contextRune(r rune) rune {
	switch {
	case r == '\n':
		return r
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

// runCached is the scan's inner loop. It advances two states through a text until a transition
// is not cached or reports a match, and returns the bytes consumed and both states. Each look-up
// waits for the one before it, so the second state costs almost nothing.
func (a *automaton) runCached(text string, first, second stateID) (int, stateID, stateID) {
	transitions, columns := a.transitions, &a.byteColumns
	for at := range len(text) {
		column := uint32(columns[text[at]])
		one, other := transitions[uint32(first)+column], transitions[uint32(second)+column]
		if one|other < 0 {
			return at, first, second
		}
		first, second = one, other
	}
	return len(text), first, second
}
