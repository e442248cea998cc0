package admin

import (
	"context"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/dispatch"
)

// deleteTraces serves DELETE /admin/projects/{id}/traces. It takes trace_id or user_id, either
// of which may be repeated.
func (c Config) deleteTraces(ctx context.Context, request *routedRequest) (any, error) {
	project, ok := ident.Parse(request.id)
	if !ok {
		return nil, fault.NotFoundf("Project not found: %.80q.", request.id)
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
	arguments, err := wire.Marshal(query)
	if err != nil {
		return nil, err
	}
	tool := &dispatch.ToolRequest{Tool: "delete_traces", Arguments: arguments}
	response, err := c.Core.Do(ctx, dispatch.Request{Op: dispatch.OpCallToolAsProject, ID: project, Tool: tool})
	if err == nil {
		c.Log.Info("traces deleted", "project", project, "result", string(response.Body))
	}
	return nil, err
}
