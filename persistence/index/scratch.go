package index

import (
	"slices"
	"sync"
)

// scratch is the working memory of one search, kept for the next. Between searches
// scores and matches are all zero.
type scratch struct {
	docs         []uint32
	counts       []occurrence
	scores       []float32
	matches      []uint16
	accumulators []accumulator
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// accumulator holds the scores of one part's documents, in slices of the scratch. A document
// counts one match for having the query's labels, and one for each clause.
type accumulator struct {
	scores  []float32
	matches []uint16
	touched []uint32 // The documents with a match.
	end     int      // Where the part's occurrences of the current clause end in counts.
}

// partition gives each part its accumulator.
func (s *scratch) partition(parts []Part) {
	slots := 0
	for _, part := range parts {
		slots += len(part.Trace)
	}
	if len(s.scores) < slots {
		s.scores, s.matches = make([]float32, slots*5/4), make([]uint16, slots*5/4)
	}
	s.accumulators = slices.Grow(s.accumulators[:0], len(parts))[:len(parts)]
	from := 0
	for n, part := range parts {
		to := from + len(part.Trace)
		s.accumulators[n], from = accumulator{scores: s.scores[from:to], matches: s.matches[from:to], touched: s.accumulators[n].touched[:0]}, to
	}
}

// add scores a clause in the documents that have the matches needed so far. The loops
// have no branch on a document, since which way it would go cannot be predicted.
func (s *accumulator) add(counts []occurrence, needed uint16, lengths []uint32, weight, perToken float32) {
	scores, matches := s.scores, s.matches
	if needed > 0 {
		kept := 0
		for _, o := range counts {
			counts[kept] = o
			kept += boolToInt(matches[o.doc] >= needed)
		}
		counts = counts[:kept]
	}
	n := len(s.touched)
	touched := slices.Grow(s.touched, len(counts))[:n+len(counts)]
	for _, o := range counts {
		count := float32(o.count)
		scores[o.doc] += weight * count / (count + bm25K1*(1-bm25B) + perToken*float32(lengths[o.doc]))
		touched[n] = o.doc
		n += boolToInt(matches[o.doc] == 0)
		matches[o.doc]++
	}
	s.touched = touched[:n]
}
