package index

import (
	"context"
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
