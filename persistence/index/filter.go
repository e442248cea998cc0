package index

import (
	"context"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Field is a numeric column. Times and durations are in nanoseconds.
type Field uint8

// The fields that can be filtered and sorted.
const (
	Start Field = iota
	Stored
	Updated
	Duration
	Tokens
	Cost
	Errors
	fieldCount
)

func (c *Columns) field(f Field) []int64 {
	return [...][]int64{Start: c.Start, Stored: c.Stored, Updated: c.Updated, Duration: c.Duration, Tokens: c.Tokens, Cost: c.Cost, Errors: c.Errors}[f]
}

// Bound selects the traces whose field is from Min to Max, both included.
type Bound struct {
	Field    Field
	Min, Max int64
}

func (b Bound) contains(other Bound) bool { return b.Min <= other.Min && b.Max >= other.Max }

// StartsIn returns the Bound of the traces that start at or after from, and before to.
func StartsIn(from, to wire.Time) Bound {
	return Bound{Start, int64(from), int64(max(to, wire.Earliest+1)) - 1}
}

// AggregateKey identifies an aggregate within a row.
type AggregateKey struct {
	Dimension Dimension
	Name      string
}

// Filter selects the traces that have all its labels and aggregates, and are within all its
// bounds.
type Filter struct {
	Labels     []analysis.Term
	Bounds     []Bound
	Aggregates []AggregateKey
	// Keep, unless it is nil, is given the documents of a part that pass the rest of the filter,
	// in order, and returns those to keep. It may overwrite them.
	Keep func(part *Part, docs []uint32) ([]uint32, error)
}

// Excludes reports whether the filter's bounds rule out every document of the segment.
func (f Filter) Excludes(s *Segment) bool {
	return slices.ContainsFunc(f.Bounds, func(b Bound) bool { return b.Min > s.extents[b.Field].Max || b.Max < s.extents[b.Field].Min })
}

// PassesAll reports whether every document of the part is certain to be live and to pass the
// filter. It looks at no document.
func (f Filter) PassesAll(p *Part) bool {
	return p.live == len(p.Trace) && len(f.Labels) == 0 && len(f.Aggregates) == 0 && f.Keep == nil &&
		!slices.ContainsFunc(f.Bounds, func(b Bound) bool { return !b.contains(p.extents[b.Field]) })
}

// Select calls use with the documents of each part that pass the filter, in order.
// The list is valid until use returns.
func (v *View) Select(ctx context.Context, filter Filter, use func(part *Part, docs []uint32)) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	for n := range v.Parts {
		part := &v.Parts[n]
		docs, err := v.selectFrom(part, filter, s)
		if err != nil {
			return err
		}
		if len(docs) > 0 {
			use(part, docs)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// SelectIn calls use with the documents of one part that pass the filter and, unless there are
// no clauses, match at least one clause. They are in order, and use may overwrite them.
func (v *View) SelectIn(ctx context.Context, part *Part, filter Filter, anyOf []analysis.Clause, use func(docs []uint32) error) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	keep := filter.Keep
	filter.Keep = nil // It may be slow, so it comes after the clauses.
	docs, err := v.selectFrom(part, filter, s)
	if err != nil {
		return err
	}
	if len(anyOf) > 0 && len(docs) > 0 {
		matching := bitset.New(uint(len(part.Trace)))
		for _, clause := range anyOf {
			s.counts = s.counts[:0]
			if err := v.occurrences(ctx, part, clause, s); err != nil {
				return err
			}
			for _, o := range s.counts {
				matching.Set(uint(o.doc))
			}
		}
		docs = slices.DeleteFunc(docs, func(doc uint32) bool { return !matching.Test(uint(doc)) })
	}
	docs, err = v.filterDocs(part, Filter{Keep: keep}, docs)
	if err != nil {
		return err
	}
	return use(docs)
}

// Traces lists the traces that pass the filter.
func (v *View) Traces(ctx context.Context, filter Filter) (ids []trace.ID, err error) {
	err = v.Select(ctx, filter, func(part *Part, docs []uint32) {
		for _, doc := range docs {
			ids = append(ids, part.Trace[doc])
		}
	})
	return ids, err
}

// selectFrom returns the live documents of a part that pass the filter, in order. The result
// points into s.
func (v *View) selectFrom(part *Part, filter Filter, s *scratch) ([]uint32, error) {
	if filter.Excludes(part.Segment) {
		return nil, nil
	}
	docs := slices.Grow(s.docs[:0], len(part.Trace))
	s.docs = docs
	if len(filter.Labels) == 0 {
		return v.filterDocs(part, filter, part.appendLive(docs))
	}
	err := v.postings(part, filter.Labels[0], func(e postingList) {
		s.counts = appendOccurrences(s.counts[:0], e.documents)
		for _, o := range s.counts {
			docs = append(docs, o.doc)
		}
	})
	if err != nil {
		return nil, err
	}
	filter.Labels = filter.Labels[1:]
	if part.live < len(part.Trace) {
		docs = slices.DeleteFunc(docs, func(doc uint32) bool { return !part.Has(doc) })
	}
	return v.filterDocs(part, filter, docs)
}

// LiveDocs returns the numbers of the part's live documents, in order.
func (p *Part) LiveDocs() []uint32 { return p.appendLive(nil) }

// appendLive appends the numbers of the part's live documents. It counts from one dead
// document to the next, which is faster than testing each.
func (p *Part) appendLive(docs []uint32) []uint32 {
	next := uint32(0)
	upTo := func(end uint32) {
		list := docs
		for doc := next; doc < end; doc++ {
			list = append(list, doc)
		}
		docs, next = list, end+1
	}
	for dead := range p.dead.EachSet() {
		upTo(uint32(dead))
	}
	upTo(uint32(len(p.Trace)))
	return docs
}

// filterDocs keeps those of docs that pass the filter. For labels, they must be in order.
func (v *View) filterDocs(part *Part, filter Filter, docs []uint32) ([]uint32, error) {
	for _, bound := range filter.Bounds {
		if bound.Min > bound.Max {
			return nil, nil
		}
		if bound.contains(part.extents[bound.Field]) {
			continue
		}
		values, width, kept := part.field(bound.Field), uint64(bound.Max-bound.Min), 0
		for _, doc := range docs {
			// Written without a branch, since a window's edges are unpredictable.
			docs[kept] = doc
			kept += boolToInt(uint64(values[doc]-bound.Min) <= width)
		}
		docs = docs[:kept]
	}
	for _, wanted := range filter.Aggregates {
		name := part.NameOrdinal(wanted.Name)
		docs = slices.DeleteFunc(docs, func(doc uint32) bool { return part.FindAggregate(doc, wanted.Dimension, name) == nil })
	}
	for _, label := range filter.Labels {
		if len(docs) == 0 {
			break
		}
		kept := docs[:0]
		err := v.postings(part, label, func(e postingList) {
			c := cursor{postingList: e}
			for _, doc := range docs {
				if c.seek(doc) == doc {
					kept = append(kept, doc)
				}
			}
		})
		docs = kept
		if err != nil {
			return nil, err
		}
	}
	if filter.Keep != nil && len(docs) > 0 {
		sortDocs(docs, len(part.Trace))
		return filter.Keep(part, docs)
	}
	return docs, nil
}

// sortDocs sorts distinct documents of a segment that has count of them, in linear time.
func sortDocs(docs []uint32, count int) {
	if slices.IsSorted(docs) {
		return
	}
	set := bitset.New(uint(count))
	for _, doc := range docs {
		set.Set(uint(doc))
	}
	docs = docs[:0]
	for doc := range set.EachSet() {
		docs = append(docs, uint32(doc))
	}
}

func boolToInt(truth bool) int {
	if truth {
		return 1
	}
	return 0
}
