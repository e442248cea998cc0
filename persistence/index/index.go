// Package index is a project's derived data: columns of the values of traces and spans,
// and an inverted index, in immutable segments that live in the store and are merged
// in the background. It imports persistence and protocol.
package index

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
)

// Index is one project's search and analytics index. At most one is open for a project, and
// it is safe for concurrent use. A trace has at most one live document. What readers see is
// published only after its commit, so it is always durable.
type Index struct {
	store   *persistence.Store
	project ident.ID

	writeMu  sync.Mutex // Held across a load or a commit; guards manifest.
	manifest Manifest

	mergeMu sync.Mutex // Held across a merge.
	// mergedBytes is the size of the segments that merges have replaced since the last Reclaim.
	mergedBytes atomic.Int64

	partsMu sync.RWMutex // Guards parts, loaded and cache against readers.
	parts   []Part
	loaded  bool
	cache   *viewCache // Of the views of parts.
}

// Open returns a project's Index, without any I/O. The first use loads the columns.
func Open(store *persistence.Store, project ident.ID) *Index {
	return &Index{store: store, project: project}
}

// load reads the manifest and each segment's header, unless that has been done.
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
		for n, info := range x.manifest.Segments {
			parts[n], err = x.loadPart(r, info)
			if err != nil {
				return err
			}
		}
		x.publish(parts)
		return nil
	})
}

func (x *Index) loadPart(r persistence.Reader, info segmentInfo) (Part, error) {
	segment, dead := &Segment{id: info.ID, size: info.Size, space: info.Space, Version: info.Version}, new(bitset.BitSet)
	found, err := r.View(segmentKey(x.project, info.ID, headerRecord), func(header []byte) error { return decodeHeader(segment, header) })
	if err != nil {
		return Part{}, err
	}
	if !found {
		return Part{}, fmt.Errorf("index segment %d is missing", info.ID)
	}
	segment.initDerived()
	_, err = r.View(segmentKey(x.project, info.ID, deadRecord), dead.UnmarshalBinary)
	return newPart(segment, dead), err
}

// publish makes parts what new views see.
func (x *Index) publish(parts []Part) {
	x.partsMu.Lock()
	defer x.partsMu.Unlock()
	x.parts, x.loaded, x.cache = parts, true, new(viewCache)
}

// Replace removes the documents of some traces and adds new segments, which must hold only
// those traces. It makes one commit, together with what also writes to the batch. also may
// be nil.
func (x *Index) Replace(ctx context.Context, traces []trace.ID, newSegments []*PendingSegment, also func(*persistence.Batch)) error {
	return x.commit(ctx, also, func(parts []Part) ([]Part, []*PendingSegment) {
		for n, part := range parts {
			var stale []uint32
			for _, id := range traces {
				if doc, ok := part.find(id); ok {
					stale = append(stale, doc)
				}
			}
			if stale != nil {
				parts[n] = part.without(stale)
			}
		}
		for _, pending := range newSegments {
			parts = append(parts, newPart(pending.segment, new(bitset.BitSet)))
		}
		return parts, newSegments
	})
}

// commit stores and publishes a new list of parts. Every change to the index goes through
// it. edit gets a copy of the parts, and returns those to keep and the segments that must be
// written for them.
func (x *Index) commit(ctx context.Context, also func(*persistence.Batch), edit func([]Part) ([]Part, []*PendingSegment)) error {
	if err := x.load(ctx); err != nil {
		return err
	}
	x.writeMu.Lock()
	defer x.writeMu.Unlock()
	parts, newSegments := edit(slices.Clone(x.parts))
	parts = slices.DeleteFunc(parts, func(p Part) bool { return p.live == 0 })

	for _, pending := range newSegments {
		if !pending.headerOnly && pending.segment.size > maxCommitBytes {
			if err := x.writeBlocksFirst(ctx, pending); err != nil {
				return err
			}
		}
	}

	next := Manifest{Next: x.manifest.Next, Unpriced: unpricedModels(parts)}
	err := x.store.ForTenant(x.project).Update(ctx, func(b *persistence.Batch) error {
		b.Reserve(commitSize(newSegments))
		for _, pending := range newSegments {
			if slices.ContainsFunc(parts, func(p Part) bool { return p.Segment == pending.segment }) {
				if !pending.headerOnly {
					pending.segment.id, next.Next = next.Next, next.Next+1
				}
				x.putSegment(b, pending)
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
		for _, info := range x.manifest.Segments {
			if !slices.ContainsFunc(parts, func(p Part) bool { return p.id == info.ID }) {
				next.Garbage = append(next.Garbage, info)
			}
		}
		for _, info := range x.manifest.Garbage {
			if !slices.ContainsFunc(parts, func(p Part) bool { return p.id == info.ID }) {
				x.deleteSegment(b, info)
			}
		}
		b.Put(persistence.Manifest.Key(x.project), next)
		if also != nil {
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

// commitSize estimates the bytes of a commit that stores the segments. It allows a key for each
// block, and one for each document, which the indexer takes off its queue.
func commitSize(segments []*PendingSegment) (bytes int) {
	const keyBytes = 64
	for _, pending := range segments {
		bytes += len(pending.header) + keyBytes*len(pending.segment.Trace)
		for _, block := range pending.blocks {
			bytes += keyBytes + len(block)
		}
	}
	return bytes
}

// A batch takes several times its size in memory, so a segment over maxCommitBytes
// is written in several commits.
const (
	maxCommitBytes  = 24 << 20
	blocksPerCommit = 512
)

// writeBlocksFirst stores a pending segment's blocks, and leaves it only a header to commit. Until
// then the manifest lists the segment as garbage, so a crash leaves nothing behind.
func (x *Index) writeBlocksFirst(ctx context.Context, pending *PendingSegment) error {
	shard, next := x.project.Slot().Shard(), x.manifest
	pending.segment.id, next.Next = next.Next, next.Next+1
	next.Garbage = append(slices.Clip(next.Garbage), new(newPart(pending.segment, new(bitset.BitSet))).info())
	err := x.store.Update(ctx, shard, func(b *persistence.Batch) error {
		b.Put(persistence.Manifest.Key(x.project), next)
		return nil
	})
	if err == nil {
		x.manifest = next
	}
	for from := 0; from < len(pending.blocks) && err == nil; from += blocksPerCommit {
		err = x.store.Update(ctx, shard, func(b *persistence.Batch) error {
			for n := from; n < min(from+blocksPerCommit, len(pending.blocks)); n++ {
				b.Set(blockKey(x.project, pending.segment.id, n), pending.blocks[n])
				pending.blocks[n] = nil
			}
			return nil
		})
	}
	pending.blocks, pending.headerOnly = nil, true
	return err
}

func (x *Index) putSegment(b *persistence.Batch, pending *PendingSegment) {
	b.Set(segmentKey(x.project, pending.segment.id, headerRecord), pending.header)
	for n, block := range pending.blocks {
		b.Set(blockKey(x.project, pending.segment.id, n), block)
	}
}

func (x *Index) deleteSegment(b *persistence.Batch, info segmentInfo) {
	b.Delete(segmentKey(x.project, info.ID, headerRecord))
	b.Delete(segmentKey(x.project, info.ID, deadRecord))
	for n := range info.Blocks {
		b.DeleteSized(blockKey(x.project, info.ID, n), info.Size/info.Blocks)
	}
}
