package regexset

import (
	"math/bits"
	"slices"
)

// threadSet is a sparse bit set of threads. Resetting and listing it take time in proportion to
// what it holds, however long the program is.
type threadSet struct {
	words []uint64
	used  []uint32 // The indexes of the words that are not zero.
}

func newThreadSet(instructions int) threadSet {
	return threadSet{words: make([]uint64, instructions/64+1)}
}

// add inserts a thread, and reports whether it is new.
func (s *threadSet) add(t thread) bool {
	word, bit := s.words[t/64], uint64(1)<<(t%64)
	if word == 0 {
		s.used = append(s.used, t/64)
	}
	s.words[t/64] = word | bit
	return word&bit == 0
}

func (s *threadSet) reset() {
	for _, at := range s.used {
		s.words[at] = 0
	}
	s.used = s.used[:0]
}

// drain appends the threads to a list, in order, and empties the set.
func (s *threadSet) drain(list []thread) []thread {
	slices.Sort(s.used)
	for _, at := range s.used {
		for word := s.words[at]; word != 0; word &= word - 1 {
			list = append(list, 64*at+thread(bits.TrailingZeros64(word)))
		}
	}
	s.reset()
	return list
}
