package scoring

import (
	"context"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// Findings lists the detections that flag a trace.
type Findings struct {
	Detections []string `json:"detections"`
	// Hits has an element for each of the Detections.
	Hits []Hit `json:"-"`
}

// FindingsIn returns the findings that a trace's aggregates record.
func FindingsIn(snapshot *detections.Snapshot, aggregates []index.Aggregate) (found Findings) {
	for _, aggregate := range aggregates {
		if d := snapshot.ByKey(aggregate.Name); d != nil && aggregate.Dimension == index.Detections {
			found.Detections = append(found.Detections, d.Name)
			found.Hits = append(found.Hits, Hit{d, int(aggregate.Count)})
		}
	}
	return found
}

// WithAggregates calls use with a view of the index and a trace's aggregates, without waiting for
// the index. If the indexer has yet to pass the trace, it is scored here as the indexer will score it.
func WithAggregates(ctx context.Context, w *workspace.Workspace, t *workspace.Trace, use func(*index.View, []index.Aggregate) error) error {
	pending, err := w.Spans.Backlog.Has(ctx, t.ID)
	if err != nil {
		return err
	}
	compiled, err := CompileAll(ctx, w)
	if err != nil {
		return err
	}
	view, err := w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return err
	}
	defer view.Close()
	row, _ := view.Row(t.ID)
	if pending || row.Updated != t.Head.Last {
		err = w.RunFair(ctx, func() error {
			row.Aggregates, err = compiled.Scorer(w, view).Score(ctx, t)
			return err
		})
		if err != nil {
			return err
		}
	}
	return use(view, row.Aggregates)
}
