// Package phrases finds many phrases in a text in one pass over its words, without
// allocating. It imports nothing of the project.
//
// A phrase is a list of terms with spaces between them:
//
//	ignore|forget    either word
//	set_aside        several words as one alternative
//	rule/s/d         rule, rules or ruled
//	~3               up to three other words
//	^ and $          the start of a sentence or line, and the end of a sentence
//	!not|never       as the first term: unless one of these comes just before
//
// Case, spacing, apostrophes and invisible characters make no difference, so "don't"
// is "dont". Other punctuation separates words. A phrase stays within one sentence.
package phrases

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const maxGap = 50

// The states that Scan sets itself, before it follows a word's edges.
const (
	stateNever = iota
	stateAnywhere
	stateSentenceStart
	fixedStates
)

// edge is a transition from one state to a later one, taken on reading a word.
type edge struct {
	from, to int32
	// maxDistance is how many words ago the state from may have been reached.
	maxDistance int32
	// unless is a state that the word before must not have reached.
	unless int32
}

// entry is a slot of the word table. Words are told apart by their 64-bit hash alone.
type entry struct {
	hash  uint64
	edges []edge
}

// Set is a compiled list of phrases. It is safe for concurrent use.
type Set struct {
	table            []entry
	shift            uint
	sentenceEndEdges []edge  // the edges that the end of a sentence follows
	accepts          [][]int // the phrases that end at each state
	scans            sync.Pool
}

// MustCompile compiles phrases into a Set. It panics on a malformed one, since phrases are
// written in the source.
func MustCompile(phrases ...string) *Set {
	c := compiler{words: map[uint64][]edge{}, shared: map[prefix]int32{}, accepts: make([][]int, fixedStates)}
	for i, phrase := range phrases {
		if err := c.add(i, phrase); err != nil {
			panic(fmt.Sprintf("phrase %q: %v", phrase, err))
		}
	}
	size := bits.Len(uint(len(c.words))) + 2
	s := &Set{table: make([]entry, 1<<size), shift: uint(64 - size), accepts: c.accepts}
	for hash, edges := range c.words {
		// Later states come first, so that a word reads a state before it overwrites it.
		slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(b.to, a.to) })
		*s.slot(hash) = entry{hash, edges}
	}
	s.sentenceEndEdges = s.slot(sentenceEndHash).edges
	s.scans.New = func() any { return &scanState{marks: make([]mark, len(s.accepts))} }
	return s
}

// slot returns the word's entry, or the empty one where it would go.
func (s *Set) slot(hash uint64) *entry {
	for i := int(hash >> s.shift); ; i = (i + 1) & (len(s.table) - 1) {
		if e := &s.table[i]; e.hash == hash || e.hash == 0 {
			return e
		}
	}
}

// prefix identifies a term and all that comes before it. Phrases that begin alike share their
// states.
type prefix struct {
	edge
	term string
}

// compiler builds the states and edges of a Set.
type compiler struct {
	words   map[uint64][]edge
	shared  map[prefix]int32
	accepts [][]int
}

// add compiles one phrase, which Scan reports under the given index.
func (c *compiler) add(index int, phrase string) error {
	start := edge{from: stateAnywhere, maxDistance: 1}
	next := start
	for i, term := range strings.Fields(phrase) {
		var err error
		switch {
		case i == 0 && term == "^":
			next.from = stateSentenceStart
		case i == 0 && term[0] == '!':
			next.unless, err = c.term(start, term[1:])
		case term[0] == '~':
			gap, err := strconv.ParseUint(term[1:], 10, 8)
			if err != nil || gap > maxGap {
				return fmt.Errorf("%q is not a gap of up to %d words", term, maxGap)
			}
			next.maxDistance = int32(gap) + 1
		default:
			next.from, err = c.term(next, term)
			next.maxDistance, next.unless = 1, stateNever
		}
		if err != nil {
			return err
		}
	}
	if next.from < fixedStates {
		return errors.New("it has no words")
	}
	c.accepts[next.from] = append(c.accepts[next.from], index)
	return nil
}

// term adds a path for each alternative, starting as first does, and returns their last state.
func (c *compiler) term(first edge, term string) (int32, error) {
	if state, ok := c.shared[prefix{first, term}]; ok {
		return state, nil
	}
	lasts := map[prefix]bool{}
	for alternative := range strings.SplitSeq(term, "|") {
		word, rest, several := strings.Cut(alternative, "_")
		step := first
		for ; several; word, rest, several = strings.Cut(rest, "_") {
			state, err := c.term(step, word)
			if err != nil {
				return 0, err
			}
			step = edge{from: state, maxDistance: 1}
		}
		stem, endings, _ := strings.Cut(word, "/")
		for ending := range strings.SplitSeq("/"+endings, "/") {
			lasts[prefix{step, stem + ending}] = true
		}
	}
	state := int32(len(c.accepts))
	c.accepts = append(c.accepts, nil)
	c.shared[prefix{first, term}] = state
	for last := range lasts {
		hash, end := readWord(last.term, 0)
		if last.term == "$" {
			hash = sentenceEndHash
		} else if end == 0 || end < len(last.term) {
			return 0, fmt.Errorf("%q is not a word", last.term)
		}
		last.to = state
		c.words[hash] = append(c.words[hash], last.edge)
	}
	return state, nil
}
