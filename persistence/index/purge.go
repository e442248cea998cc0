package index

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Purge rewrites one segment that holds a dead document of a removed trace, deletes
// the old segment and returns its keys, for the caller to take off the disk before the
// next call. Once it returns no keys, no stored segment holds such a document.
//
// It may use the disk's reserve, and returns persistence.ErrNoSpace if that is too little.
func (x *Index) Purge(ctx context.Context, removed func(id trace.ID, updated wire.Time) bool) (deleted []persistence.Range, err error) {
	x.mergeMu.Lock()
	defer x.mergeMu.Unlock()
	view, err := x.View(ctx, wire.Earliest)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if at := slices.IndexFunc(view.Parts, func(p Part) bool { return p.holdsDead(removed) }); at >= 0 {
		if err := x.merge(ctx, view, view.Parts[at:at+1], persistence.ForErasure); err != nil {
			return nil, err
		}
		id := view.Parts[at].id
		deleted = []persistence.Range{segmentRange(x.project, id, id+1)}
	}
	_, err = x.deleteGarbage(ctx)
	return deleted, err
}

// holdsDead reports whether one of the part's dead documents matches.
func (p *Part) holdsDead(matches func(trace.ID, wire.Time) bool) bool {
	for doc := range p.dead.EachSet() {
		if matches(p.Trace[doc], wire.Time(p.Updated[doc])) {
			return true
		}
	}
	return false
}

// DeletedRanges returns the keys of every segment that has been merged away or dropped.
// Any of them may have held a trace that was deleted later.
func (m Manifest) DeletedRanges(project ident.ID) (ranges []persistence.Range) {
	kept := []uint64{m.Next}
	for _, info := range slices.Concat(m.Segments, m.Garbage) {
		kept = append(kept, info.ID)
	}
	slices.Sort(kept)
	var from uint64
	for _, id := range kept {
		if from < id {
			ranges = append(ranges, segmentRange(project, from, id))
		}
		from = id + 1
	}
	return ranges
}

// segmentRange returns the keys of the segments numbered from first up to end.
func segmentRange(project ident.ID, first, end uint64) persistence.Range {
	return persistence.Range{
		First: persistence.Segments.Key(project, persistence.Number(first)),
		End:   persistence.Segments.Key(project, persistence.Number(end)),
	}
}
