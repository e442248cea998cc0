package index

import (
	"context"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// AggregateUpdate lists aggregates to add to a trace's row. It is ignored unless Updated
// still matches the row's, and an aggregate that the row has already is not added again.
type AggregateUpdate struct {
	Trace      trace.ID
	Updated    wire.Time
	Aggregates []Aggregate
}

// AddAggregates applies the updates in one commit, together with what also writes to the
// batch. It rewrites columns and leaves postings alone, so it costs far less than indexing
// the traces again.
func (x *Index) AddAggregates(ctx context.Context, updates []AggregateUpdate, also func(*persistence.Batch)) error {
	x.mergeMu.Lock() // A merge under way would carry on with the old columns.
	defer x.mergeMu.Unlock()
	view, err := x.View(ctx, wire.Earliest)
	if err != nil {
		return err
	}
	view.Close()
	var newSegments []*PendingSegment
	for _, part := range view.Parts {
		added := map[uint32][]Aggregate{}
		for _, a := range updates {
			if doc, ok := part.find(a.Trace); ok && part.Updated[doc] == int64(a.Updated) {
				added[doc] = a.Aggregates
			}
		}
		if len(added) == 0 {
			continue
		}
		segment := part.withAggregates(added)
		newSegments = append(newSegments, &PendingSegment{segment: segment, header: encodeHeader(segment), headerOnly: true})
	}
	return x.commit(ctx, also, func(parts []Part) ([]Part, []*PendingSegment) {
		for _, pending := range newSegments {
			if at := slices.IndexFunc(parts, func(p Part) bool { return p.id == pending.segment.id }); at >= 0 {
				parts[at].Segment = pending.segment
			}
		}
		return parts, newSegments
	})
}

// withAggregates returns a copy of the segment with more aggregates for some documents. The
// copy shares everything else with s.
func (s *Segment) withAggregates(added map[uint32][]Aggregate) *Segment {
	w := rowWriter{Columns: s.Columns, ordinals: make(map[string]uint32, len(s.Names))}
	w.Names, w.aggregateEnd, w.AggregateDimension, w.AggregateName, w.AggregateMetrics = slices.Clone(s.Names), nil, nil, nil, nil
	for ordinal, name := range s.Names {
		w.ordinals[name] = uint32(ordinal)
	}
	for doc := range uint32(len(s.Trace)) {
		from, to := s.AggregateRange(doc)
		w.AggregateDimension, w.AggregateName = append(w.AggregateDimension, s.AggregateDimension[from:to]...), append(w.AggregateName, s.AggregateName[from:to]...)
		w.AggregateMetrics = append(w.AggregateMetrics, s.AggregateMetrics[from:to]...)
		for _, aggregate := range added[doc] {
			if s.FindAggregate(doc, aggregate.Dimension, w.intern(aggregate.Name)) == nil {
				w.addAggregate(aggregate)
			}
		}
		w.aggregateEnd = append(w.aggregateEnd, uint32(len(w.AggregateName)))
	}
	copied := *s
	copied.Columns, copied.cache = w.Columns, sharedCache.forSegment() // Columns are derived from the aggregates.
	return &copied
}

// AggregateNames returns the distinct names of the live documents' aggregates in a dimension.
func (v *View) AggregateNames(dimension Dimension) []string {
	names := map[string]bool{}
	for n := range v.Parts {
		part := &v.Parts[n]
		seen := make([]bool, len(part.Names))
		for doc := range uint32(len(part.Trace)) {
			for at, to := part.AggregateRange(doc); at < to; at++ {
				if ordinal := part.AggregateName[at]; Dimension(part.AggregateDimension[at]) == dimension && !seen[ordinal] && part.Has(doc) {
					seen[ordinal], names[part.Names[ordinal]] = true, true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(names))
}

// WithAggregate returns a filter that passes the traces that have an aggregate in a dimension with
// a name that matches. It tests each name once in a part.
func WithAggregate(dimension Dimension, matches func(name string) bool) Filter {
	return Filter{Keep: func(part *Part, docs []uint32) ([]uint32, error) {
		tested, matched := make([]bool, len(part.Names)), make([]bool, len(part.Names))
		return slices.DeleteFunc(docs, func(doc uint32) bool {
			for at, to := part.AggregateRange(doc); at < to; at++ {
				if Dimension(part.AggregateDimension[at]) != dimension {
					continue
				}
				ordinal := part.AggregateName[at]
				if !tested[ordinal] {
					tested[ordinal], matched[ordinal] = true, matches(part.Names[ordinal])
				}
				if matched[ordinal] {
					return false
				}
			}
			return true
		}), nil
	}}
}
