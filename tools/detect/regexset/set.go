package regexset

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// maxScanners bounds memory: a set with this many scanners splits no further.
const maxScanners = 16

// Match says that a pattern, by its index in the set, matches.
type Match struct {
	Pattern int
	// End is where its earliest match ends, in the text as sent.
	End int
}

// Set matches many patterns against a text at once. It is safe for concurrent use. The DFA
// states that it caches make it faster, and are freed when it lies idle.
type Set struct {
	scanners sync.Pool // Of *[]*scanner, which have the patterns between them.
}

// NewSet returns a set of the given patterns. It keeps the slice, and does no work until the
// first text.
func NewSet(patterns []*Pattern) *Set {
	whole := newPatternGroup(patterns, 0)
	return &Set{sync.Pool{New: func() any { return &[]*scanner{newScanner(whole)} }}}
}

// patternGroup is the range of a set's patterns that one scanner runs. All goroutines share its
// merged program and its halves.
type patternGroup struct {
	patterns []*Pattern
	first    int // The index of its first pattern in the set.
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

// Append appends a Match for each pattern that matches text. The only error is the context's.
func (s *Set) Append(ctx context.Context, matches []Match, text string) ([]Match, error) {
	scanners := s.scanners.Get().(*[]*scanner)
	defer s.scanners.Put(scanners)
	for n := 0; n < len(*scanners); {
		one := (*scanners)[n]
		switch err := one.scan(ctx, text, len(one.patterns) > 1 && len(*scanners) < maxScanners); {
		case errors.Is(err, errTooManyStates):
			// Patterns such as a.*b multiply each other's states, so halves have far fewer.
			front, back := one.halves()
			*scanners = slices.Replace(*scanners, n, n+1, newScanner(front), newScanner(back))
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
