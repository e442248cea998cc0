package dispatch

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// ToolRequest is a call of a tool from outside MCP: by the console, the admin API or an HTTP
// route. It takes no session. Tool may be any in the catalog, whether or not it is offered, so
// it is never taken from a client's input.
type ToolRequest struct {
	Tool      string
	Arguments []byte
	// Key is the sign-in of a visitor of the console. With one, Limits apply.
	Key    *auth.Caller
	Limits actors.LimitMode
}

// CallToolWithKey runs a tool for a caller who may ingest, and returns its result as JSON. Its
// error may also be the tool's, for fault.Public.
func (d *Dispatcher) CallToolWithKey(ctx context.Context, caller auth.Caller, request ToolRequest) ([]byte, error) {
	who, err := d.authenticate(caller, auth.ForIngest)
	if err != nil {
		return nil, err
	}
	return d.callNamedTool(ctx, who, request)
}

// CallToolAsProject runs a tool in a project, and returns its result as JSON. It acts for the
// operator, whom the caller has authenticated, or for the request's Key if it has one.
func (d *Dispatcher) CallToolAsProject(ctx context.Context, project ident.ID, request ToolRequest) (result []byte, err error) {
	var who tools.Principal
	if request.Key == nil {
		who.Project, _ = d.directory.Project(project)
	} else if who, err = auth.Authenticate(d.directory, *request.Key, auth.ForMCP); err != nil {
		return nil, err
	}
	if d.Tree.Draining() {
		err = errDraining
	} else if who.Project != nil && who.Project.ID == project {
		result, err = d.callNamedTool(ctx, who, request)
	} else {
		err = auth.ErrInvalidKey
	}
	// The operator's clients expect faults, and have no key that could be invalid.
	switch {
	case errors.Is(err, errDraining):
		return nil, fault.Retry(time.Second, "%s", errDraining.Message)
	case errors.Is(err, auth.ErrInvalidKey):
		return nil, fault.NotFoundf("Project not found: %s.", project)
	}
	return result, err
}

func (d *Dispatcher) callNamedTool(ctx context.Context, who tools.Principal, request ToolRequest) ([]byte, error) {
	return d.run(ctx, &actors.Call{Tool: d.catalog.Named(request.Tool), Arguments: string(request.Arguments), Principal: who, Limits: request.Limits})
}

// run makes a call outside MCP, which has no JSON-RPC errors to answer with.
func (d *Dispatcher) run(ctx context.Context, call *actors.Call) ([]byte, error) {
	result, err := d.Tree.Call(ctx, call)
	if refusal := refusalOf(err, actors.StreamableHTTP, result.Quota); refusal != nil {
		if refusal.Status == http.StatusTooManyRequests {
			d.observer.Refused(refusal)
		}
		return nil, refusal
	}
	switch {
	case errors.Is(err, actors.ErrCancelled):
		return nil, ctx.Err()
	case errors.Is(err, actors.ErrInterrupted):
		return nil, context.Canceled
	}
	return result.Text, err
}

// Ingest stores spans in the caller's project, in a call actor as a tool would. Its error
// may also be the workspace's, for fault.Of.
func (d *Dispatcher) Ingest(ctx context.Context, caller auth.Caller, chunks []otlp.Chunk) (workspace.IngestResult, error) {
	who, err := d.authenticate(caller, auth.ForIngest)
	if err != nil {
		return workspace.IngestResult{}, err
	}
	work := &ingestion{chunks: chunks}
	if _, err := d.run(ctx, &actors.Call{Tool: work, Principal: who}); err != nil {
		return workspace.IngestResult{}, err
	}
	return work.receipt, nil
}

// ingestion is the work of storing one request's spans.
type ingestion struct {
	chunks  []otlp.Chunk
	receipt workspace.IngestResult
}

func (i *ingestion) Run(ctx context.Context, call tools.Call, _ []byte) (_ []byte, err error) {
	i.receipt, err = call.Workspace.Ingest(ctx, i.chunks)
	return nil, err
}

func (*ingestion) String() string { return "ingest" }
