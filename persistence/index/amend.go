package index

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Amendment adds tallies to a trace's row. It is void if the trace has been updated
// since, and a tally that the row has already is not added again.
type Amendment struct {
	Trace   trace.ID
	Updated wire.Time
	Tallies []Tally
}

// Amend rewrites columns and leaves postings alone, so it costs far less than
// indexing the traces again. It commits with whatever else puts in the batch.
func (x *Index) Amend(ctx context.Context, amendments []Amendment, also func(*persistence.Batch)) error {
	x.tidying.Lock() // A merge under way would carry on with the old columns.
	defer x.tidying.Unlock()
	view, err := x.View(ctx, wire.Earliest)
	if err != nil {
		return err
	}
	view.Close()
	var drafts []*Draft
	for _, part := range view.Parts {
		added := map[uint32][]Tally{}
		for _, a := range amendments {
			if doc, ok := part.find(a.Trace); ok && part.Has(doc) && part.Updated[doc] == int64(a.Updated) {
				added[doc] = a.Tallies
			}
		}
		if len(added) == 0 {
			continue
		}
		segment := part.amended(added)
		drafts = append(drafts, &Draft{segment: segment, header: encodeHeader(segment), amends: true})
	}
	return x.commit(ctx, also, func(parts []Part) ([]Part, []*Draft) {
		for _, draft := range drafts {
			if at := slices.IndexFunc(parts, func(p Part) bool { return p.id == draft.segment.id }); at >= 0 {
				parts[at].Segment = draft.segment
			}
		}
		return parts, drafts
	})
}

// amended returns a segment that shares all with s but its tallies and names.
func (s *Segment) amended(added map[uint32][]Tally) *Segment {
	w := rowWriter{Columns: s.Columns, places: make(map[string]uint32, len(s.Names))}
	w.Names, w.tallyEnd, w.TallySubject, w.TallyName, w.TallyFigures = slices.Clone(s.Names), nil, nil, nil, nil
	for place, name := range s.Names {
		w.places[name] = uint32(place)
	}
	for doc := range uint32(len(s.Trace)) {
		from, to := s.Tallies(doc)
		w.TallySubject, w.TallyName = append(w.TallySubject, s.TallySubject[from:to]...), append(w.TallyName, s.TallyName[from:to]...)
		w.TallyFigures = append(w.TallyFigures, s.TallyFigures[from:to]...)
		for _, tally := range added[doc] {
			if s.Tally(doc, tally.Subject, w.place(tally.Name)) == nil {
				w.addTally(tally)
			}
		}
		w.tallyEnd = append(w.tallyEnd, uint32(len(w.TallyName)))
	}
	return &Segment{Columns: w.Columns, Unpriced: s.Unpriced, id: s.id, size: s.size, fences: s.fences, screen: s.screen, space: s.space, extents: s.extents, order: s.order}
}
