package regexset

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// Past maxScanners none is split, which bounds memory.
const maxScanners = 16

// Match says that a pattern, by its place in the set, matches.
type Match struct {
	Pattern int
	// End is where its earliest match ends, in the text as sent.
	End int
}

// Set is patterns that are looked for together. It is safe for concurrent use. What
// it learns from texts makes it faster, and is freed when it lies idle.
type Set struct {
	scanners sync.Pool // Of *[]*scanner, which have the patterns between them.
}

// NewSet keeps the slice, and does no work until the first text.
func NewSet(patterns []*Pattern) *Set {
	whole := newPatternGroup(patterns, 0)
	return &Set{sync.Pool{New: func() any { return &[]*scanner{newScanner(whole)} }}}
}

// A patternGroup is some of a set's patterns. All crews share what is made of it.
type patternGroup struct {
	patterns []*Pattern
	first    int // The place of its first pattern in the set.
	joined   func() *program
	halves   func() (*patternGroup, *patternGroup)
}

func newPatternGroup(patterns []*Pattern, first int) *patternGroup {
	half := len(patterns) / 2
	return &patternGroup{
		patterns: patterns, first: first,
		joined: sync.OnceValue(func() *program { return mergePrograms(patterns) }),
		halves: sync.OnceValues(func() (*patternGroup, *patternGroup) {
			return newPatternGroup(patterns[:half], first), newPatternGroup(patterns[half:], first+half)
		}),
	}
}

// Append adds a match for each pattern that the text has. The only error is the context's.
func (s *Set) Append(ctx context.Context, matches []Match, text string) ([]Match, error) {
	crew := s.scanners.Get().(*[]*scanner)
	defer s.scanners.Put(crew)
	for n := 0; n < len(*crew); {
		one := (*crew)[n]
		switch err := one.scan(ctx, text, len(one.patterns) > 1 && len(*crew) < maxScanners); {
		case errors.Is(err, errTooManyStates):
			// Patterns such as a.*b multiply each other's states, so halves have far fewer.
			front, back := one.halves()
			*crew = slices.Replace(*crew, n, n+1, newScanner(front), newScanner(back))
		case err != nil:
			return matches, err
		default:
			for _, match := range one.found {
				matches = append(matches, Match{one.first + match.Pattern, match.End})
			}
			n++
		}
	}
	return matches, nil
}
