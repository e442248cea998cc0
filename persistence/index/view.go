package index

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// View is a consistent snapshot of the index and the store. It may be read concurrently, and
// must be closed.
type View struct {
	*persistence.Snapshot
	Parts   []Part
	project ident.ID
	cache   *viewCache
}

// View returns a snapshot of the index, without the traces that were last updated before the
// cutoff.
func (x *Index) View(ctx context.Context, cutoff wire.Time) (*View, error) {
	if err := x.load(ctx); err != nil {
		return nil, err
	}
	x.partsMu.RLock()
	view := &View{x.store.ForTenant(x.project).SnapshotNoWait(), slices.Clone(x.parts), x.project, x.cache}
	x.partsMu.RUnlock()
	if err := view.WaitDurable(ctx); err != nil {
		view.Close()
		return nil, err
	}
	for n, part := range view.Parts {
		if part.extents[Updated].Min < int64(cutoff) {
			var expired []uint32
			for doc, updated := range part.Updated {
				if updated < int64(cutoff) {
					expired = append(expired, uint32(doc))
				}
			}
			view.Parts[n] = part.without(expired)
		}
	}
	return view, nil
}

// LatestView waits for any commit under way, and then returns a View. The store shows a
// commit a moment before View does, so this is for a caller that has read what a commit also
// wrote.
func (x *Index) LatestView(ctx context.Context, cutoff wire.Time) (*View, error) {
	x.writeMu.Lock()
	x.writeMu.Unlock() //nolint:staticcheck // Only the wait is wanted.
	return x.View(ctx, cutoff)
}

// Row returns a trace's row, if the view has it.
func (v *View) Row(id trace.ID) (Row, bool) {
	if part, doc := v.Locate(id); part != nil {
		return part.Row(doc), true
	}
	return Row{}, false
}

// Locate returns the part and the document of a trace. The part is nil if the view has none.
func (v *View) Locate(id trace.ID) (*Part, uint32) {
	for n := range v.Parts {
		if doc, ok := v.Parts[n].find(id); ok {
			return &v.Parts[n], doc
		}
	}
	return nil, 0
}

// postings calls use with a term's posting list in a part, if it has one. The list is valid
// until use returns.
func (v *View) postings(part *Part, term analysis.Term, use func(postingList)) error {
	if part.overlay != nil {
		if list := part.overlay.Text.postings(term); len(list.documents) > 0 {
			use(list)
			return nil
		}
	}
	filter := part.bloom.Load()
	if filter != nil && !filter.mayContain(term) {
		return nil
	}
	block, _ := slices.BinarySearch(part.lastTerms, uint64(term))
	if block == len(part.lastTerms) {
		return nil
	}
	found := false
	err := v.block(part, block, func(data []byte) {
		var list postingList
		list, found = findInBlock(data, term)
		if found {
			use(list)
		}
	})
	if err != nil || found || filter != nil {
		return err
	}
	return v.block(part, part.blockCount()-1, func(data []byte) { part.bloom.Store(new(bloomFilter(bytes.Clone(data)))) })
}

// block calls use with a block of a part. It is valid until use returns.
func (v *View) block(part *Part, block int, use func(data []byte)) error {
	found, err := v.View(blockKey(v.project, part.id, block), func(data []byte) error {
		use(data)
		return nil
	})
	if err == nil && !found {
		return fmt.Errorf("block %d of index segment %d is missing", block, part.id)
	}
	return err
}
