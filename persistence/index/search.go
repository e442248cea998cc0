package index

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/callboard/callboard/persistence/index/analysis"
)

// The usual constants of BM25.
const (
	bm25K1 = 1.2
	bm25B  = 0.75
)

// Query asks for one page of the traces that pass a filter and match some clauses.
type Query struct {
	Filter
	// Clauses may be empty, to list by the filter alone.
	Clauses []analysis.Clause
	All     bool // Every clause must match, not just one.
	Paging
}

// Search returns one page of the traces that match a query, scored by BM25 with a trace as
// the document. Its statistics count live documents only, so a score does not depend on how
// segments have been merged.
func (v *View) Search(ctx context.Context, q Query) (Page, error) {
	best := newTopK(q.Paging)
	if len(q.Clauses) == 0 {
		err := v.Select(ctx, q.Filter, func(part *Part, docs []uint32) { best.add(part, docs, nil) })
		return best.page(), err
	}
	s := scratchPool.Get().(*scratch)
	needed, err := v.score(ctx, q, s)
	if err != nil {
		return Page{}, err // The scratch is dirty, so it is dropped.
	}
	unlabelled := q.Filter
	unlabelled.Labels = nil
	for n := range v.Parts {
		part, acc := &v.Parts[n], &s.accumulators[n]
		docs, kept := slices.Grow(s.docs[:0], len(acc.touched))[:len(acc.touched)], 0
		for _, doc := range acc.touched {
			docs[kept] = doc
			kept += boolToInt(acc.matches[doc] >= needed)
		}
		s.docs = docs
		if docs, err = v.filterDocs(part, unlabelled, docs[:kept]); err != nil {
			return Page{}, err
		}
		best.add(part, docs, acc.scores)
		for _, doc := range acc.touched {
			acc.scores[doc], acc.matches[doc] = 0, 0
		}
	}
	scratchPool.Put(s)
	return best.page(), nil
}

// score adds up the clauses one at a time, so memory does not grow with the query.
// It returns the matches that a document needs to be a result.
func (v *View) score(ctx context.Context, q Query, s *scratch) (needed uint16, err error) {
	var live int
	var tokens int64
	for _, part := range v.Parts {
		live, tokens = live+part.live, tokens+part.tokens
	}
	perToken := float32(bm25K1 * bm25B * float64(live) / float64(max(tokens, 1)))

	s.partition(v.Parts)
	for n := 0; n < len(v.Parts) && len(q.Labels) > 0; n++ {
		docs, err := v.selectFrom(&v.Parts[n], Filter{Labels: q.Labels}, s)
		if err != nil {
			return 0, err
		}
		for _, doc := range docs {
			s.accumulators[n].matches[doc] = 1
		}
		s.accumulators[n].touched, needed = append(s.accumulators[n].touched, docs...), 1
	}
	for _, clause := range q.Clauses {
		s.counts = s.counts[:0]
		for n := range v.Parts {
			if err := v.occurrences(ctx, &v.Parts[n], clause, s); err != nil {
				return 0, err
			}
			s.accumulators[n].end = len(s.counts)
		}
		having, from := float64(len(s.counts)), 0
		weight := float32((bm25K1 + 1) * math.Log(1+(float64(live)-having+0.5)/(having+0.5)))
		for n := range v.Parts {
			s.accumulators[n].add(s.counts[from:s.accumulators[n].end], needed, v.Parts[n].length, weight, perToken)
			from = s.accumulators[n].end
		}
		needed += uint16(boolToInt(q.All))
	}
	return needed + uint16(boolToInt(!q.All)), nil
}

// occurrences appends to s.counts the live documents of a part that have the clause.
func (v *View) occurrences(ctx context.Context, part *Part, clause analysis.Clause, s *scratch) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(clause) > 1 || clause[0].Parts != nil {
		return v.phraseOccurrences(ctx, part, clause, s)
	}
	return v.postings(part, clause[0].Whole, func(e postingList) {
		from := len(s.counts)
		s.counts = appendOccurrences(s.counts, e.documents)
		if part.live < len(part.Trace) {
			live := slices.DeleteFunc(s.counts[from:], func(o occurrence) bool { return !part.Has(o.doc) })
			s.counts = s.counts[:from+len(live)]
		}
	})
}

// phraseOccurrences appends to s.counts the live documents of a part that have a clause of
// several terms.
func (v *View) phraseOccurrences(ctx context.Context, part *Part, clause analysis.Clause, s *scratch) error {
	terms := clause.Terms()
	cursors := make([]cursor, len(terms))
	for n, term := range terms {
		err := v.postings(part, term, func(e postingList) {
			cursors[n].postingList = postingList{term, bytes.Clone(e.documents), bytes.Clone(e.positionData)}
		})
		if err != nil {
			return err
		}
	}
	cursorOf := func(term analysis.Term) *cursor {
		at, _ := slices.BinarySearch(terms, term)
		return &cursors[at]
	}
	for doc := nextCandidate(clause, cursorOf, 0); doc != exhausted; doc = nextCandidate(clause, cursorOf, doc+1) {
		if !part.Has(doc) {
			continue
		}
		found := clause.Match(func(term analysis.Term) []analysis.Range {
			if c := cursorOf(term); c.seek(doc) == doc {
				return c.positions()
			}
			return nil
		})
		if len(found) > 0 {
			s.counts = append(s.counts, occurrence{doc, uint32(len(found))})
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// nextCandidate returns the first document from target on that has every word of
// the clause, whole or in all its parts.
func nextCandidate(clause analysis.Clause, cursorOf func(analysis.Term) *cursor, target uint32) uint32 {
	for settled := 0; settled < len(clause) && target != exhausted; settled++ {
		word, earliest := clause[settled], uint32(exhausted)
		if word.Parts != nil {
			earliest = 0
			for _, term := range word.Parts {
				earliest = max(earliest, cursorOf(term).seek(target))
			}
		}
		if word.Whole != 0 {
			earliest = min(earliest, cursorOf(word.Whole).seek(target))
		}
		if earliest > target {
			target, settled = earliest, -1
		}
	}
	return target
}
