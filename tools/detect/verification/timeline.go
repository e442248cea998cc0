package verification

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/triage"
)

// Timeline is the traces of one workflow in order of start. A trace's row is its position in that
// order. Its methods scan the index, so call them inside RunFair.
type Timeline struct {
	view     *index.View
	workflow analysis.Term
	entries  []entry
	// rowOf has the row of each document of each segment, plus one. It is zero for other documents.
	rowOf map[*index.Segment][]int32
}

type entry struct {
	triage.Trace
	segment *index.Segment
	doc     uint32
}

func (e entry) id() *trace.ID { return &e.segment.Trace[e.doc] }

// LoadTimeline lists a workflow's traces. It must be called inside RunFair.
func LoadTimeline(ctx context.Context, view *index.View, workflow string) (*Timeline, error) {
	t := &Timeline{view: view, workflow: analysis.Label(analysis.WorkflowField, workflow), rowOf: map[*index.Segment][]int32{}}
	err := view.Select(ctx, t.narrow(index.Filter{}), func(part *index.Part, docs []uint32) {
		t.rowOf[part.Segment] = make([]int32, len(part.Trace))
		ordinal := part.NameOrdinal(workflow)
		for _, doc := range docs {
			if part.Workflow[doc] == ordinal {
				t.entries = append(t.entries, entry{triage.Trace{Start: wire.Time(part.Start[doc]), Arrival: wire.Time(part.Stored[doc])}, part.Segment, doc})
			}
		}
	})
	slices.SortFunc(t.entries, func(a, b entry) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return bytes.Compare(a.id()[:], b.id()[:])
	})
	for row, e := range t.entries {
		t.rowOf[e.segment][e.doc] = int32(row + 1)
	}
	return t, err
}

// narrow returns a filter that passes only traces of the workflow.
func (t *Timeline) narrow(filter index.Filter) index.Filter {
	filter.Labels = append(slices.Clip(filter.Labels), t.workflow)
	return filter
}

// Len returns the number of traces.
func (t *Timeline) Len() int { return len(t.entries) }

// Rows returns the ascending rows of the traces that pass a filter.
func (t *Timeline) Rows(ctx context.Context, filter index.Filter) (rows []int, err error) {
	err = t.view.Select(ctx, t.narrow(filter), func(part *index.Part, docs []uint32) {
		rowOf := t.rowOf[part.Segment]
		for _, doc := range docs {
			if rowOf[doc] > 0 {
				rows = append(rows, int(rowOf[doc]-1))
			}
		}
	})
	slices.Sort(rows)
	return rows, err
}

// Traces returns all the traces, with those in the given rows marked as failed.
func (t *Timeline) Traces(failing []int) []triage.Trace {
	traces := make([]triage.Trace, len(t.entries))
	for row, e := range t.entries {
		traces[row] = e.Trace
	}
	for _, row := range failing {
		traces[row].Failed = true
	}
	return traces
}
