package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// VectorQuery asks for one page of the traces that pass a filter and are similar to a text.
type VectorQuery struct {
	Filter
	Embedder string
	// Vector and Clauses are the text's embedding and its words.
	Vector    Vector
	Clauses   []analysis.Clause
	Threshold Threshold
	Paging
}

// Threshold is the cosine similarity that a trace needs in order to match a query.
//
// A fixed threshold cannot tell a match from the rest of a project whose traces are all on
// one subject. So a trace must also stand out: it must be nearer to the best score than to
// that of an unrelated trace, for which the lower quartile of the scores stands.
type Threshold struct {
	// Least is what every match needs. It is above zero.
	Least float32
	// WithoutWords is what a trace needs that has none of the query's words.
	WithoutWords float32
	// Certain is the score from which a trace need not stand out.
	Certain float32
}

// minForQuartile is the fewest traces whose lower quartile can be taken for unrelated.
const minForQuartile = 20

// scoredPart is the documents of a part that pass a filter, and scores indexed by document.
type scoredPart struct {
	part   *Part
	docs   []uint32
	scores []float32
}

// Similar returns one page of the traces that match a vector query, scored by cosine
// similarity. It compares every vector that passes the filter, so it misses none.
func (v *View) Similar(ctx context.Context, q VectorQuery) (Page, error) {
	own, ownScale := newDotProduct(q.Vector), inverseLength(q.Vector)
	var scored []scoredPart
	var spread scoreHistogram
	var failure error
	err := v.Select(ctx, q.Filter, func(part *Part, docs []uint32) {
		if failure != nil || part.space != (Space{q.Embedder, len(q.Vector)}) {
			return
		}
		scores := make([]float32, len(part.Trace))
		failure = v.eachVector(part, docs, func(doc uint32, scale float32, vector Vector) {
			scores[doc] = min(1, float32(own.with(vector))*scale*ownScale)
			spread.add(scores[doc])
		})
		scored = append(scored, scoredPart{part, slices.Clone(docs), scores})
	})
	if err = cmp.Or(err, failure); err != nil {
		return Page{}, err
	}
	least := max(q.Threshold.Least, min(spread.standOut(), q.Threshold.Certain))
	best := newTopK(q.Paging)
	for _, s := range scored {
		hasWord := make(map[uint32]bool)
		if q.Threshold.WithoutWords > least {
			if err := v.markOccurrences(ctx, s.part, q.Clauses, hasWord); err != nil {
				return Page{}, err
			}
		}
		best.add(s.part, slices.DeleteFunc(s.docs, func(doc uint32) bool {
			return s.scores[doc] < least || s.scores[doc] < q.Threshold.WithoutWords && !hasWord[doc]
		}), s.scores)
	}
	return best.page(), nil
}

// markOccurrences marks the documents of a part that have any of the clauses.
func (v *View) markOccurrences(ctx context.Context, part *Part, clauses []analysis.Clause, marks map[uint32]bool) error {
	var s scratch
	for _, clause := range clauses {
		s.counts = s.counts[:0]
		if err := v.occurrences(ctx, part, clause, &s); err != nil {
			return err
		}
		for _, found := range s.counts {
			marks[found.doc] = true
		}
	}
	return nil
}

// scoreHistogram counts scores in hundredths, with the negative ones as zero.
type scoreHistogram struct {
	counts [101]int
	total  int
	best   float32
}

func (h *scoreHistogram) add(score float32) {
	h.counts[int(max(score, 0)*100)]++
	h.total++
	h.best = max(h.best, score)
}

// standOut returns the score that is halfway from the lower quartile to the best.
func (h *scoreHistogram) standOut() float32 {
	quartile := 0
	for below := h.counts[0]; h.total >= minForQuartile && below < h.total/4; below += h.counts[quartile] {
		quartile++
	}
	return (float32(quartile)/100 + h.best) / 2
}
