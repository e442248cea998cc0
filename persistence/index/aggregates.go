package index

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// AggregateUpdate adds tallies to a trace's row. It is void if the trace has been updated
// since, and a tally that the row has already is not added again.
type AggregateUpdate struct {
	Trace      trace.ID
	Updated    wire.Time
	Aggregates []Aggregate
}

// AddAggregates rewrites columns and leaves postings alone, so it costs far less than
// indexing the traces again. It commits with whatever else puts in the batch.
func (x *Index) AddAggregates(ctx context.Context, amendments []AggregateUpdate, also func(*persistence.Batch)) error {
	x.mergeMu.Lock() // A merge under way would carry on with the old columns.
	defer x.mergeMu.Unlock()
	view, err := x.View(ctx, wire.Earliest)
	if err != nil {
		return err
	}
	view.Close()
	var drafts []*PendingSegment
	for _, part := range view.Parts {
		added := map[uint32][]Aggregate{}
		for _, a := range amendments {
			if doc, ok := part.find(a.Trace); ok && part.Has(doc) && part.Updated[doc] == int64(a.Updated) {
				added[doc] = a.Aggregates
			}
		}
		if len(added) == 0 {
			continue
		}
		segment := part.withAggregates(added)
		drafts = append(drafts, &PendingSegment{segment: segment, header: encodeHeader(segment), headerOnly: true})
	}
	return x.commit(ctx, also, func(parts []Part) ([]Part, []*PendingSegment) {
		for _, draft := range drafts {
			if at := slices.IndexFunc(parts, func(p Part) bool { return p.id == draft.segment.id }); at >= 0 {
				parts[at].Segment = draft.segment
			}
		}
		return parts, drafts
	})
}

// withAggregates returns a segment that shares all with s but its tallies and names.
func (s *Segment) withAggregates(added map[uint32][]Aggregate) *Segment {
	w := rowWriter{Columns: s.Columns, ordinals: make(map[string]uint32, len(s.Names))}
	w.Names, w.aggregateEnd, w.AggregateDimension, w.AggregateName, w.AggregateMetrics = slices.Clone(s.Names), nil, nil, nil, nil
	for place, name := range s.Names {
		w.ordinals[name] = uint32(place)
	}
	for doc := range uint32(len(s.Trace)) {
		from, to := s.AggregateRange(doc)
		w.AggregateDimension, w.AggregateName = append(w.AggregateDimension, s.AggregateDimension[from:to]...), append(w.AggregateName, s.AggregateName[from:to]...)
		w.AggregateMetrics = append(w.AggregateMetrics, s.AggregateMetrics[from:to]...)
		for _, tally := range added[doc] {
			if s.FindAggregate(doc, tally.Dimension, w.intern(tally.Name)) == nil {
				w.addAggregate(tally)
			}
		}
		w.aggregateEnd = append(w.aggregateEnd, uint32(len(w.AggregateName)))
	}
	return &Segment{Columns: w.Columns, Unpriced: s.Unpriced, id: s.id, size: s.size, lastTerms: s.lastTerms, bloom: s.bloom, space: s.space, extents: s.extents, docsByTrace: s.docsByTrace}
}
