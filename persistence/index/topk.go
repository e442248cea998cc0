package index

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// Paging picks a page of results, greatest first unless Ascending is set. Ties go to the later
// start and then the lower trace id, so pages never overlap.
type Paging struct {
	// By is the field to sort by, unless Relevance is set and there are scores.
	By            Field
	Relevance     bool
	Ascending     bool // It applies to By alone.
	Offset, Limit int  // Limit is at least 1.
}

// Page is one page of results, and the exact number of results on all pages.
type Page struct {
	Total int
	Hits  []Hit
}

// Hit is one trace that a query found.
type Hit struct {
	Score float32
	part  *Part
	doc   uint32
	key   int64
}

// Row returns the trace's row.
func (h Hit) Row() Row { return h.part.Row(h.doc) }

// topK keeps the best Offset+Limit results seen. Candidates collect until there are twice as
// many as needed, and are then cut back, which raises the threshold for the rest.
type topK struct {
	Paging
	total     int
	hits      []Hit
	threshold int64 // The key of the worst hit that survived the last cut.
	full      bool  // There has been a cut.
}

func newTopK(paging Paging) *topK { return &topK{Paging: paging, threshold: math.MinInt64} }

// add offers documents of one part. Scores, if any, are positive and indexed by document.
func (r *topK) add(part *Part, docs []uint32, scores []float32) {
	r.total += len(docs)
	values, byScore := part.field(r.By), r.Relevance && scores != nil
	// Later documents tend to be newer, so starting from the better end raises the threshold sooner.
	at, step, invert := len(docs)-1, -1, int64(0)
	if r.Ascending {
		at, step, invert = 0, 1, -1
	}
	for ; uint(at) < uint(len(docs)); at += step {
		doc := docs[at]
		var key int64
		if byScore {
			key = int64(math.Float32bits(scores[doc]))
		} else {
			key = values[doc] ^ invert
		}
		if key < r.threshold {
			continue
		}
		hit := Hit{part: part, doc: doc, key: key}
		if scores != nil {
			hit.Score = scores[doc]
		}
		if key == r.threshold && r.full && compareHits(hit, r.hits[r.Offset+r.Limit-1]) > 0 {
			continue
		}
		r.hits = append(r.hits, hit)
		if len(r.hits) > 2*(r.Offset+r.Limit)+16 {
			r.truncate()
			r.threshold, r.full = r.hits[len(r.hits)-1].key, true
		}
	}
}

// truncate sorts the hits, and drops those after the page.
func (r *topK) truncate() {
	slices.SortFunc(r.hits, compareHits)
	r.hits = r.hits[:min(len(r.hits), r.Offset+r.Limit)]
}

func compareHits(a, b Hit) int {
	if a.key != b.key {
		return cmp.Compare(b.key, a.key)
	}
	if order := cmp.Compare(b.part.Start[b.doc], a.part.Start[a.doc]); order != 0 {
		return order
	}
	return bytes.Compare(a.part.Trace[a.doc][:], b.part.Trace[b.doc][:])
}

func (r *topK) page() Page {
	r.truncate()
	return Page{r.total, r.hits[min(r.Offset, len(r.hits)):]}
}
