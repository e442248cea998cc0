package admin

import (
	"context"

	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// deleteTraces serves DELETE /admin/projects/{id}/traces. It takes trace_id or user_id, either
// of which may be repeated.
func (c Config) deleteTraces(ctx context.Context, request *routedRequest) (any, error) {
	project, ok := ident.Parse(request.id)
	if !ok {
		return nil, fault.NotFoundf("Project not found: %.80q.", request.id)
	}
	within := ownerOfProject(c.Directory, project)
	if err := request.caller.checkOwner(within); err != nil {
		return nil, err
	}
	query, err := queryOf(request)
	if err != nil {
		return nil, err
	}
	for name := range query {
		// An unknown name may be meant to narrow the deletion.
		if name != "trace_id" && name != "user_id" {
			return nil, fault.Invalid("Unknown parameter %.80q: give trace_id or user_id.", name)
		}
	}
	ctx = request.caller.audited(ctx, "delete_traces", nil)
	audit.Amend(ctx, func(draft *audit.Entry) { draft.Org, draft.Project = within.org, project })
	result, err := c.callTool(ctx, project, "delete_traces", query)
	if err == nil {
		c.Log.Info("traces deleted", "project", project, "result", string(result))
	}
	return nil, err
}
