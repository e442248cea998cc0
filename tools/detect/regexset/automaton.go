package regexset

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A stateID is the place of its row in the table of moves.
type stateID = int32

// A transition is the next state, or its complement if some pattern has matched on the
// way there. So every move that needs attention is negative.
type transition = int32

const (
	unknownTransition transition = -1 // The complement of row 0, which is no state's.
	endOfText         rune       = -1
	// Column 0 is always unknown. Backslashes and bytes outside ASCII lead there.
	endColumn   = 1
	firstColumn = 2
	entryBytes  = 64 // About what a map and a slice spend on an entry.
)

// A dfaState is what a state stands for.
type dfaState struct {
	previous rune     // Stands for the last character, as far as ^, $ and \b can tell.
	cursors  []cursor // The oldest first.
	threads  []thread // In order.
	matched  []uint32 // The patterns that ended just before the last character.
}

func (s dfaState) clone() dfaState {
	return dfaState{s.previous, slices.Clone(s.cursors), slices.Clone(s.threads), slices.Clone(s.matched)}
}

// An automaton is the DFA of a program, built as texts call for its moves. A move
// costs a few nanoseconds to build for each thread, and more for each cursor.
type automaton struct {
	*program
	starts      []cursor
	columns     [utf8.RuneSelf]uint8
	byteColumns [256]uint8 // The columns of the bytes that stand for themselves.
	rowWidth    int32

	transitions []transition
	nonASCII    map[nonASCIIKey]transition
	dfaStates   []dfaState
	arena       dfaState // Holds the slices of the situations.
	// byHash are by a hash of the situation. Of two that collide, the later is found.
	byHash map[uint64]stateID
	start  stateID
	size   int // Bytes, roughly.
	work   int // Steps visited. The caller resets it.
	builds uint64

	// Room for a build.
	visited, reached threadSet
	stack            []thread
	next             dfaState
}

// A nonASCIIKey is on a character outside ASCII.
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

// reset drops every state.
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

// intern copies the situation if it is new.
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

// appendToArena returns a copy of some items, at the end of a pool.
func appendToArena[T any](pool *[]T, items []T) []T {
	*pool = append(*pool, items...)
	return (*pool)[len(*pool)-len(items):]
}

// transitionOn is never unknown.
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

// build takes a state's cursors and threads, and a new cursor for each root, over a character.
func (a *automaton) build(from stateID, on rune) transition {
	const cursorEffort = 16
	now := a.lookup(from)
	holds := syntax.EmptyOpContext(now.previous, on)
	next := dfaState{contextRune(on), a.next.cursors[:0], a.next.threads[:0], a.next.matched[:0]}
	stack := a.stack[:0]
	follow := func(c cursor) {
		if c, stack = a.advanceCursor(c, on, stack); c.from < c.to {
			next.cursors = append(next.cursors, c)
		}
		a.work += cursorEffort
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

func contextRune(r rune) rune {
	switch {
	case r == '\n':
		return r
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

// runCached takes two states through a text until a move needs attention, and returns
// how far it came. Each look-up waits for the one before it, so the second state
// costs almost nothing.
func (a *automaton) runCached(text string, first, second stateID) (int, stateID, stateID) {
	moves, columns := a.transitions, &a.byteColumns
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
