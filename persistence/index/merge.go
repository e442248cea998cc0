package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/wire"
)

// Segments of like size are merged a few at a time, so each byte is rewritten a
// logarithmic number of times and a search opens a logarithmic number of segments.
const (
	fanIn     = 4
	smallSize = 64 << 10 // Segments below it are all of like size.
	fullSize  = 8 << 20  // Segments above it are left alone, which bounds a merge.
)

// MergePolicy is how many segments of like size make a merge due. Fewer do if they are large
// enough for a full segment.
type MergePolicy int

const (
	// MergeEagerly keeps the segments few, which suits searches.
	MergeEagerly MergePolicy = fanIn
	// MergeLazily rewrites each byte half as many times, which suits heavy ingest.
	MergeLazily MergePolicy = fanIn * fanIn
)

// pickMerge returns the parts to rewrite as one, if any. It leaves out outdated parts and those
// with an overlay, which are about to be replaced, so a merge never mixes versions.
func pickMerge(parts []Part, policy MergePolicy) []Part {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Outdated() || p.overlay != nil })
	for floor, ceiling := 0, smallSize; floor < fullSize; floor, ceiling = ceiling, min(ceiling*fanIn, fullSize) {
		var alike []Part
		total := 0
		for _, part := range parts {
			if size := part.mergeSize(); size >= floor && size < ceiling && total < 2*fullSize {
				alike, total = append(alike, part), total+size
			}
		}
		if len(alike) >= int(policy) || total >= 2*fullSize {
			return alike
		}
	}
	for _, part := range parts {
		if part.size >= smallSize && part.live <= len(part.Trace)/2 {
			return []Part{part}
		}
	}
	return nil
}

// MergeOnce does one merge, or deletes what the last one left behind, and reports whether
// it did either. While the disk is down to its reserve it merges nothing, and returns
// persistence.ErrNoSpace if a merge is due.
func (x *Index) MergeOnce(ctx context.Context, policy MergePolicy) (worked bool, err error) {
	x.mergeMu.Lock()
	defer x.mergeMu.Unlock()
	view, err := x.View(ctx, wire.Earliest)
	if err != nil {
		return false, err
	}
	defer view.Close()
	if sources := pickMerge(view.Parts, policy); sources != nil {
		if err = x.merge(ctx, view, sources, persistence.Optional); !errors.Is(err, persistence.ErrNoSpace) {
			return true, err
		}
	}
	worked, garbageErr := x.deleteGarbage(ctx)
	return worked, cmp.Or(garbageErr, err)
}

// deleteGarbage deletes the segments that have left the manifest's list, and reports
// whether there were any.
func (x *Index) deleteGarbage(ctx context.Context) (found bool, err error) {
	x.writeMu.Lock()
	found = len(x.manifest.Garbage) > 0
	x.writeMu.Unlock()
	if !found {
		return false, nil
	}
	return true, x.commit(ctx, nil, func(parts []Part) ([]Part, []*PendingSegment) { return parts, nil })
}

// mergeSource is a part that is being merged, with a reader of its postings.
type mergeSource struct {
	Part
	run
	newDoc []uint32 // Each live document's new number.
}

// load copies the live documents' rows and vectors, and reads the postings.
func (s *mergeSource) load(ctx context.Context, view *View, rows *rowWriter, vectors *vectorWriter) error {
	docs, err := view.selectFrom(&s.Part, Filter{}, new(scratch))
	if err != nil {
		return err
	}
	usable := vectors.space.Compatible(s.space)
	err = view.eachVector(&s.Part, docs, func(doc uint32, _ float32, vector Vector) {
		row := s.Row(doc)
		s.newDoc[doc] = uint32(len(rows.Trace))
		rows.add(&row, s.length[doc])
		if !usable || s.missingVector[doc] == 1 {
			vector = nil
		}
		vectors.add(bytes.Clone(vector))
	})
	if err != nil {
		return err
	}
	return view.Scan(segmentKey(view.project, s.id, blockRecord), func(_ persistence.Key, block []byte) error {
		if len(s.blocks) == len(s.lastTerms) {
			return persistence.Stop
		}
		s.blocks = append(s.blocks, bytes.Clone(block))
		return ctx.Err()
	})
}

// merge replaces parts with one segment of their live documents, if the disk has room.
// It works without the lock, so the indexer goes on meanwhile. Documents that it
// removed in that time are carried over at the commit.
func (x *Index) merge(ctx context.Context, view *View, parts []Part, priority persistence.Priority) error {
	var size int64
	for _, part := range parts {
		size += int64(part.liveSize())
	}
	release, err := x.store.ClaimSpace(size, priority)
	if err != nil {
		return err
	}
	defer release()
	x.mergedBytes.Add(size)
	var rows rowWriter
	// After a change of embedder the newest segment has the vectors worth keeping.
	vectors := vectorWriter{space: slices.MaxFunc(parts, func(a, b Part) int { return cmp.Compare(a.id, b.id) }).space}
	sources := make([]*mergeSource, len(parts))
	for n, part := range parts {
		s := &mergeSource{Part: part, newDoc: make([]uint32, len(part.Trace))}
		if err := s.load(ctx, view, &rows, &vectors); err != nil {
			return err
		}
		s.advance()
		sources[n] = s
	}
	columns, err := mergeColumns(ctx, view, sources, &rows)
	if err != nil {
		return err
	}
	pending := newPendingSegment(&rows, mergePostings(sources), &vectors, columns)
	pending.segment.Version = parts[0].Version
	return x.commit(ctx, nil, func(current []Part) ([]Part, []*PendingSegment) {
		dead := new(bitset.BitSet)
		for _, s := range sources {
			at := slices.IndexFunc(current, func(p Part) bool { return p.Segment == s.Segment })
			for doc := range uint32(len(s.Trace)) {
				if s.Has(doc) && (at < 0 || !current[at].Has(doc)) {
					dead.Set(uint(s.newDoc[doc]))
				}
			}
			if at >= 0 {
				current = slices.Delete(current, at, at+1)
			}
		}
		return append(current, newPart(pending.segment, dead)), []*PendingSegment{pending}
	})
}

// mergePostings merges the sources' posting lists by term, leaving out dead documents and
// renumbering the rest.
func mergePostings(sources []*mergeSource) *blockWriter {
	var blocks blockWriter
	var merged postingList
	for {
		var term analysis.Term
		for _, s := range sources {
			if s.term != 0 && (term == 0 || s.term < term) {
				term = s.term
			}
		}
		if term == 0 {
			return &blocks
		}
		merged = postingList{term, merged.documents[:0], merged.positionData[:0]}
		last := uint32(0)
		for _, s := range sources {
			if s.term == term {
				last = s.copyTo(&merged, last)
				s.advance()
			}
		}
		if len(merged.documents) > 0 {
			blocks.add(merged)
		}
	}
}

// copyTo appends the live documents of the current list, after the document
// numbered last, and returns the new last.
func (s *mergeSource) copyTo(merged *postingList, last uint32) uint32 {
	if s.live == len(s.Trace) {
		return s.copyAllTo(merged, last)
	}
	// Positions need no renumbering, so they are copied in runs between dead documents.
	runStart := 0
	for c := (cursor{postingList: s.postingList}); c.next(); {
		if s.Has(c.doc) {
			merged.documents = appendFlagged(merged.documents, s.newDoc[c.doc]-last, c.count)
			last = s.newDoc[c.doc]
		} else if len(s.positionData) > 0 {
			dropped := len(c.rawPositions())
			merged.positionData, runStart = append(merged.positionData, s.positionData[runStart:c.positionsAt-dropped]...), c.positionsAt
		}
	}
	merged.positionData = append(merged.positionData, s.positionData[runStart:]...)
	return last
}

// copyAllTo is copyTo for a source with no dead documents. All are renumbered by the same amount,
// so only the first delta changes.
func (s *mergeSource) copyAllTo(merged *postingList, last uint32) uint32 {
	doc, count, at := readFlagged(s.documents, 0)
	merged.documents = append(appendFlagged(merged.documents, s.newDoc[doc]-last, count), s.documents[at:]...)
	merged.positionData = append(merged.positionData, s.positionData...)
	for at < len(s.documents) {
		var delta uint32
		delta, _, at = readFlagged(s.documents, at)
		doc += delta
	}
	return s.newDoc[doc]
}
