package traces

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// deleteBatch is how many traces one commit deletes.
const deleteBatch = 1000

type deleteInput struct {
	TraceIDs []string `json:"trace_id"`
	UserIDs  []string `json:"user_id"`
}

type deleteOutput struct {
	Deleted int `json:"deleted"`
}

// deleteTraces deletes traces by id or by user. It returns once no tool can show them; the
// retention worker takes them off the disk later.
func deleteTraces(ctx context.Context, call tools.Call, in deleteInput) (out deleteOutput, err error) {
	w := call.Workspace
	if (in.TraceIDs == nil) == (in.UserIDs == nil) || slices.Contains(in.UserIDs, "") {
		return out, fault.Invalid("Give trace_id or user_id, and not both.")
	}
	var ids []trace.ID
	for _, text := range in.TraceIDs {
		id, err := ParseID("trace_id", text)
		if err != nil {
			return out, err
		}
		ids = append(ids, id)
	}
	for _, user := range in.UserIDs {
		owned, err := tracesOfUser(ctx, w, user)
		if err != nil {
			return out, err
		}
		ids = append(ids, owned...)
	}
	for batch := range slices.Chunk(ids, deleteBatch) {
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

// tracesOfUser returns the ids of a user's traces. It matches the user exactly, unlike a
// search: ids that differ in case may be different people.
func tracesOfUser(ctx context.Context, w *workspace.Workspace, user string) (owned []trace.ID, err error) {
	if err := w.AwaitIndex(ctx); err != nil {
		return nil, err
	}
	view, err := w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	candidates, err := view.Traces(ctx, index.Filter{Labels: []analysis.Term{analysis.Label(analysis.UserField, user)}})
	if err != nil {
		return nil, err
	}
	for _, id := range candidates {
		t, err := w.LoadUncached(ctx, view.Snapshot, id)
		if err != nil {
			return nil, err
		}
		if t != nil && t.User == user {
			owned = append(owned, id)
		}
		t.Release()
	}
	return owned, nil
}
