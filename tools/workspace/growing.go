package workspace

import (
	"context"
	"errors"
	"sync"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/trace"
)

const (
	// MinGrowingBytes is the size from which a trace is worth treating as growing. A smaller
	// one is quick to read and to index from its start.
	MinGrowingBytes = 128 << 10
	// maxGrowingSize is the greatest growingSize that the cache can count in full.
	maxGrowingSize = decodedBytes / 2
	// growingSpanBytes is what a growingTrace holds for each span, beyond the trace itself.
	growingSpanBytes = 1280
)

// growingTrace is what the revisions of a growing trace share, so that each costs only the
// decoding of its new chunks. The cache's entries hold it, and it is freed with the last.
type growingTrace struct {
	mu        sync.Mutex
	records   spans.Decoded
	assembler trace.Assembler
}

// KeepGrowing leaves a trace that is expected to get more spans in the cache, if there is
// room. While it stays there, each read of a later revision decodes only what is new.
func (w *Workspace) KeepGrowing(t *Trace) {
	cache, key := w.services.cache, revision{w.ID, t.ID, t.Head.Last}
	if growingSize(t.Head) > maxGrowingSize || cache.growingTrace(key) != nil {
		return
	}
	entry, _ := cache.tryAcquire(key, t.Head.Size)
	if entry == nil {
		return
	}
	defer entry.release()
	if entry.decoded == nil {
		_ = entry.fill(func() (*trace.Trace, error) { return t.Trace, nil })
	}
	cache.keep(entry, new(growingTrace))
}

// growingSize returns the memory that a trace takes together with its growingTrace, and with
// the summaries of their text that are memoized on its spans.
func growingSize(head spans.Header) int { return head.Size*3/2 + head.Spans*growingSpanBytes }

// assemble returns the revision of the trace that head describes.
func (g *growingTrace) assemble(ctx context.Context, w *Workspace, r persistence.Reader, id trace.ID, head spans.Header) (*trace.Trace, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	records, err := g.records.Read(ctx, r, w.ID, id, head)
	if errors.Is(err, spans.ErrRewritten) {
		g.records, g.assembler = spans.Decoded{}, trace.Assembler{}
		records, err = g.records.Read(ctx, r, w.ID, id, head)
	}
	if err != nil {
		return nil, err
	}
	return g.assembler.Assemble(id, records, w.services.Prices), nil
}
