package indexer

import (
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// leaseSlack keeps an overlay's memory reserved while the indexer stores the whole trace.
const leaseSlack = 5 * time.Second

// growingTraces holds the indexed text of each trace that has an overlay in the index.
type growingTraces map[trace.ID]*growingText

// growingSlot is the state of one trace during a step. Only the goroutine that derives the
// trace uses it.
type growingSlot struct {
	text    *growingText          // Nil unless the trace is, or was, growing.
	segment *index.PendingSegment // Set if it is still growing.
}

// take removes the traces' texts from the map, and returns a slot for each trace. If the step
// fails, the texts are lost, and the next one makes them again.
func (g growingTraces) take(ids []trace.ID) []growingSlot {
	slots := make([]growingSlot, len(ids))
	for n, id := range ids {
		slots[n].text = g[id]
		delete(g, id)
	}
	return slots
}

// putBack keeps the texts of the traces that are still growing, and returns their segments.
func (g growingTraces) putBack(ids []trace.ID, slots []growingSlot) (segments []*index.PendingSegment) {
	for n, slot := range slots {
		if slot.segment != nil {
			g[ids[n]], segments = slot.text, append(segments, slot.segment)
		}
	}
	return segments
}

// extend adds what is new in a trace to its text. It reports false for a
// trace that should be stored whole: one that is small, has gone quiet, has not grown since an
// earlier step, or does not fit in memory.
func (s *growingSlot) extend(w *workspace.Workspace, view *index.View, t *workspace.Trace) bool {
	if t.Head.Size < workspace.MinGrowingBytes || !time.Now().Before(t.QuietAt()) {
		return false
	}
	if s.text == nil {
		row, indexed := view.Row(t.ID)
		if !indexed || row.Updated == t.Head.Last {
			return false
		}
		s.text = new(growingText)
	}
	// The lease is taken before the work, so that a trace with no room is not tokenized twice,
	// and again when the size of the postings is known.
	lease := func() bool {
		return w.LeaseOverlayMemory(t.ID, t.Head.Size+max(s.text.size(), t.Head.Size/2), t.QuietAt().Add(leaseSlack))
	}
	if !lease() {
		return false
	}
	s.text.update(t.Trace)
	if !lease() {
		return false
	}
	w.KeepGrowing(t)
	return true
}

// buildSegment makes the segment of a trace that extend has accepted.
func (s *growingSlot) buildSegment(w *workspace.Workspace, t *workspace.Trace, scores map[string]float64, vector index.Vector, findings []index.Aggregate) {
	assembled := t.Trace
	subject := func() *field.Subject { return &field.Subject{Trace: assembled, Scores: scores} }
	var d deriver
	d.builder.SetOverlay(&index.Overlay{
		Text: s.text.postings, Spans: len(t.Spans),
		AddColumn:  func(b *index.Builder, name string) { field.ExtractColumn(name, subject(), b) },
		AddColumns: func(b *index.Builder) { new(field.Extractor).Each(subject(), b) },
	})
	d.endDocument(t, vector, findings)
	s.segment = d.builder.Finish(w.Embedder.Space().Embedder)
}
