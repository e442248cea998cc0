package evaluations

import (
	"cmp"
	"context"
	"strings"

	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// Add stores an entry with a trace, and returns its evaluation's id.
func Add(ctx context.Context, w *workspace.Workspace, id trace.ID, entry judgments.Entry) (ident.ID, error) {
	entry.Question = strings.TrimSpace(entry.Question)
	if entry.Question == "" {
		return ident.ID{}, fault.Invalid("question is required.")
	}
	if entry.Response != nil {
		entry.Response.CreatedAt = cmp.Or(entry.Response.CreatedAt, wire.Now())
	}
	if entry.Run != nil {
		entry.Run.CreatedAt = cmp.Or(entry.Run.CreatedAt, wire.Now())
	}
	value, err := wire.Marshal(entry)
	if err != nil {
		return ident.ID{}, err
	}
	if err := w.CheckDiskSpace(int64(len(value))); err != nil {
		return ident.ID{}, err
	}
	stored, err := w.Spans.Annotate(ctx, []spans.Annotation{{Trace: id, Kind: spans.Evaluation, Value: value}}, w.Cutoff())
	if err == nil && stored == 0 {
		err = fault.NotFoundf("Trace not found: %s. Send the trace before its evaluations.", id)
	}
	return evaluationID(w.ID, id, entry), err
}
