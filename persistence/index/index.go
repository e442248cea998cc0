// Package index is a project's derived data: a row of figures and an inverted
// index for each trace, in immutable segments that live in the store and are merged
// in the background. It imports persistence and protocol.
package index

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
)

// Index is one project's. At most one is open for a project, and it is safe for
// concurrent use. A trace has at most one live document. What readers see is
// published only after its commit, so it is always durable.
type Index struct {
	store   *persistence.Store
	project ident.ID

	writeMu  sync.Mutex // Held across a load or a commit; guards manifest.
	manifest Manifest

	mergeMu sync.Mutex // Held across a merge.

	partsMu sync.RWMutex // Guards parts and loaded against readers.
	parts   []Part
	loaded  bool
}

// Open does no I/O: the first use loads the columns.
func Open(store *persistence.Store, project ident.ID) *Index {
	return &Index{store: store, project: project}
}

func (x *Index) load(ctx context.Context) error {
	x.partsMu.RLock()
	loaded := x.loaded
	x.partsMu.RUnlock()
	if loaded {
		return nil
	}
	x.writeMu.Lock()
	defer x.writeMu.Unlock()
	if x.loaded {
		return nil
	}
	return x.store.Read(ctx, x.project.Slot(), func(r persistence.Reader) (err error) {
		if x.manifest, err = ReadManifest(r, x.project); err != nil {
			return err
		}
		parts := make([]Part, len(x.manifest.Segments))
		for n, item := range x.manifest.Segments {
			if parts[n], err = x.loadPart(r, item); err != nil {
				return err
			}
		}
		x.publish(parts)
		return nil
	})
}

func (x *Index) loadPart(r persistence.Reader, item segmentInfo) (Part, error) {
	segment, dead := &Segment{id: item.ID, size: item.Size, space: item.Space}, new(bitset.BitSet)
	found, err := r.View(segmentKey(x.project, item.ID, headerRecord), func(header []byte) error { return decodeHeader(segment, header) })
	if err != nil {
		return Part{}, err
	}
	if !found {
		return Part{}, fmt.Errorf("index segment %d is missing", item.ID)
	}
	segment.initDerived()
	_, err = r.View(segmentKey(x.project, item.ID, deadRecord), dead.UnmarshalBinary)
	return newPart(segment, dead), err
}

func (x *Index) publish(parts []Part) {
	x.partsMu.Lock()
	defer x.partsMu.Unlock()
	x.parts, x.loaded = parts, true
}

// Replace removes the documents of some traces and adds drafts, which hold only
// those traces, in one commit with whatever else puts in the batch.
func (x *Index) Replace(ctx context.Context, traces []trace.ID, drafts []*PendingSegment, also func(*persistence.Batch)) error {
	return x.commit(ctx, also, func(parts []Part) ([]Part, []*PendingSegment) {
		for n, part := range parts {
			var stale []uint32
			for _, id := range traces {
				if doc, ok := part.find(id); ok && part.Has(doc) {
					stale = append(stale, doc)
				}
			}
			if stale != nil {
				parts[n] = part.without(stale)
			}
		}
		for _, draft := range drafts {
			parts = append(parts, newPart(draft.segment, new(bitset.BitSet)))
		}
		return parts, drafts
	})
}

// commit is the one way in which the index changes. edit gets a copy of the parts,
// and returns those to keep and the drafts of any that are new.
func (x *Index) commit(ctx context.Context, also func(*persistence.Batch), edit func([]Part) ([]Part, []*PendingSegment)) error {
	if err := x.load(ctx); err != nil {
		return err
	}
	x.writeMu.Lock()
	defer x.writeMu.Unlock()
	parts, drafts := edit(slices.Clone(x.parts))
	parts = slices.DeleteFunc(parts, func(p Part) bool { return p.live == 0 })

	for _, draft := range drafts {
		if !draft.headerOnly && draft.segment.size > maxCommitBytes {
			if err := x.writeBlocksFirst(ctx, draft); err != nil {
				return err
			}
		}
	}

	next := Manifest{Next: x.manifest.Next, Unpriced: unpricedModels(parts)}
	err := x.store.Update(ctx, x.project.Slot().Shard(), func(b *persistence.Batch) error {
		for _, draft := range drafts {
			if slices.ContainsFunc(parts, func(p Part) bool { return p.Segment == draft.segment }) {
				if !draft.headerOnly {
					draft.segment.id, next.Next = next.Next, next.Next+1
				}
				x.putSegment(b, draft)
			}
		}
		for _, part := range parts {
			next.Segments = append(next.Segments, part.info())
			unchanged := slices.ContainsFunc(x.parts, func(p Part) bool { return p.dead == part.dead })
			if !unchanged && part.live < len(part.Trace) {
				dead, err := part.dead.MarshalBinary()
				if err != nil {
					return err
				}
				b.Set(segmentKey(x.project, part.id, deadRecord), dead)
			}
		}
		for _, item := range x.manifest.Segments {
			if !slices.ContainsFunc(parts, func(p Part) bool { return p.id == item.ID }) {
				next.Garbage = append(next.Garbage, item)
			}
		}
		for _, item := range x.manifest.Garbage {
			if !slices.ContainsFunc(parts, func(p Part) bool { return p.id == item.ID }) {
				x.deleteSegment(b, item)
			}
		}
		if b.Put(persistence.Manifest.Key(x.project), next); also != nil {
			also(b)
		}
		return nil
	})
	if err == nil {
		x.manifest = next
		x.publish(parts)
	}
	return err
}

// A batch takes several times its size in memory, so a segment over maxCommitBytes
// is written in pieces.
const (
	maxCommitBytes  = 24 << 20
	blocksPerCommit = 512
)

// writeBlocksFirst stores a draft's blocks, and leaves it only a header to commit. Until
// then the manifest lists the segment as garbage, so a crash leaves nothing behind.
func (x *Index) writeBlocksFirst(ctx context.Context, draft *PendingSegment) error {
	shard, next := x.project.Slot().Shard(), x.manifest
	draft.segment.id, next.Next = next.Next, next.Next+1
	next.Garbage = append(slices.Clip(next.Garbage), new(newPart(draft.segment, new(bitset.BitSet))).info())
	err := x.store.Update(ctx, shard, func(b *persistence.Batch) error {
		b.Put(persistence.Manifest.Key(x.project), next)
		return nil
	})
	if err == nil {
		x.manifest = next
	}
	for from := 0; from < len(draft.blocks) && err == nil; from += blocksPerCommit {
		err = x.store.Update(ctx, shard, func(b *persistence.Batch) error {
			for n := from; n < min(from+blocksPerCommit, len(draft.blocks)); n++ {
				b.Set(blockKey(x.project, draft.segment.id, n), draft.blocks[n])
				draft.blocks[n] = nil
			}
			return nil
		})
	}
	draft.blocks, draft.headerOnly = nil, true
	return err
}

func (x *Index) putSegment(b *persistence.Batch, draft *PendingSegment) {
	b.Set(segmentKey(x.project, draft.segment.id, headerRecord), draft.header)
	for n, block := range draft.blocks {
		b.Set(blockKey(x.project, draft.segment.id, n), block)
	}
}

func (x *Index) deleteSegment(b *persistence.Batch, item segmentInfo) {
	b.Delete(segmentKey(x.project, item.ID, headerRecord))
	b.Delete(segmentKey(x.project, item.ID, deadRecord))
	for n := range item.Blocks {
		b.DeleteSized(blockKey(x.project, item.ID, n), item.Size/item.Blocks)
	}
}
