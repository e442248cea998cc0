package traces

import (
	"context"
	"math"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/workspace"
)

// Selector is the arguments that pick one trace: by its id, by when it was stored, or by a
// marker attribute.
type Selector struct {
	TraceID         string     `json:"trace_id" doc:"32 hex digits."`
	CreatedAfter    *wire.Time `json:"created_after" doc:"ISO 8601. Picks the newest trace stored after that time."`
	Marker          string     `json:"verification_marker" doc:"Picks the newest trace with this neatlogs.verification.marker attribute."`
	CandidateOffset int        `json:"candidate_offset" default:"0" min:"0" doc:"With the two above: how many newer matches to skip."`
}

// resolve returns the id of the selected trace.
func (s *Selector) resolve(ctx context.Context, w *workspace.Workspace) (id trace.ID, err error) {
	query := index.Query{Paging: index.Paging{By: index.Stored, Offset: s.CandidateOffset, Limit: 1}}
	switch [3]bool{s.TraceID != "", s.CreatedAfter != nil, s.Marker != ""} {
	case [3]bool{0: true}:
		return ParseID("trace_id", s.TraceID)
	case [3]bool{1: true}:
		query.Bounds = []index.Bound{{Field: index.Stored, Min: int64(s.CreatedAfter.Add(1)), Max: math.MaxInt64}}
	case [3]bool{2: true}:
		query.Labels = []analysis.Term{analysis.Label(analysis.MarkerField, s.Marker)}
	default:
		return id, fault.Invalid("Give exactly one of trace_id, created_after and verification_marker.")
	}
	view, err := w.View(ctx)
	if err != nil {
		return id, err
	}
	defer view.Close()
	err = w.RunGuarded(ctx, guard.Search, func() error {
		page, err := view.Search(ctx, query)
		if err != nil {
			return err
		}
		if len(page.Hits) == 0 {
			return fault.NotFoundf("No project trace found: %d match, and candidate_offset is %d. If the trace was only just sent, flush the exporter and try again.", page.Total, s.CandidateOffset)
		}
		id = page.Hits[0].Row().Trace
		return nil
	})
	return id, err
}
