package retention

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/handlers/traces"
	"github.com/callboard/callboard/tools/workers/indexer"
	"github.com/callboard/callboard/tools/workspace"
)

const batchSize = 1000

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{Name: "delete_traces", Set: tools.Operations}, deleteTraces),
}

type selector struct {
	TraceIDs []string `json:"trace_id"`
	UserIDs  []string `json:"user_id"`
}

type deletion struct {
	Deleted int `json:"deleted"`
}

// deleteTraces returns once the traces have left every answer.
func deleteTraces(ctx context.Context, call tools.Call, in selector) (out deletion, err error) {
	w := call.Workspace
	if (in.TraceIDs == nil) == (in.UserIDs == nil) || slices.Contains(in.UserIDs, "") {
		return out, fault.Invalid("Give trace_id or user_id, and not both.")
	}
	var ids []trace.ID
	for _, text := range in.TraceIDs {
		id, err := traces.ParseID("trace_id", text)
		if err != nil {
			return out, err
		}
		ids = append(ids, id)
	}
	for _, user := range in.UserIDs {
		theirs, err := tracesOf(ctx, w, user)
		if err != nil {
			return out, err
		}
		ids = append(ids, theirs...)
	}
	for batch := range slices.Chunk(ids, batchSize) {
		deleted, err := w.Spans.Delete(ctx, batch, wire.Latest)
		if err != nil {
			return out, err
		}
		out.Deleted += deleted
	}
	if out.Deleted == 0 && in.TraceIDs != nil {
		return out, fault.NotFoundf("Trace not found: %s.", ids[0])
	}
	w.Wake(workspace.Retention)
	return out, w.AwaitIndex(ctx)
}

// tracesOf matches a user exactly, unlike a search: ids that differ in case may be
// different people.
func tracesOf(ctx context.Context, w *workspace.Workspace, user string) (theirs []trace.ID, err error) {
	if err := w.AwaitIndex(ctx); err != nil {
		return nil, err
	}
	view, err := w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	alike, err := view.Traces(ctx, index.Filter{Labels: []analysis.Term{analysis.Label(indexer.User, user)}})
	if err != nil {
		return nil, err
	}
	for _, id := range alike {
		t, err := w.LoadUncached(ctx, view.Snapshot, id)
		if err != nil {
			return nil, err
		}
		if t != nil && t.User == user {
			theirs = append(theirs, id)
		}
	}
	return theirs, nil
}
