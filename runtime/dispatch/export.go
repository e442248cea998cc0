package dispatch

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools/handlers/exports"
)

var errExportDisabled = httperror.New(http.StatusForbidden,
	"This server does not let keys read whole traces: its --tools leaves out "+exports.EquivalentTool+".")

// ListExport answers an export.ListRequest, given as JSON. Its error may also be the handler's,
// for fault.Public.
func (d *Dispatcher) ListExport(ctx context.Context, caller auth.Caller, body []byte) ([]byte, error) {
	return d.export(ctx, caller, exports.List, body)
}

// ReadExport answers an export.PageRequest, as ListExport does a ListRequest.
func (d *Dispatcher) ReadExport(ctx context.Context, caller auth.Caller, body []byte) ([]byte, error) {
	return d.export(ctx, caller, exports.Read, body)
}

// export runs one step of an export in a call actor. Like ingest, it has no deadline and does
// not draw on the call budget.
func (d *Dispatcher) export(ctx context.Context, caller auth.Caller, step *exports.Step, body []byte) ([]byte, error) {
	who, err := d.authenticate(caller, auth.ForExport)
	if err != nil {
		return nil, err
	}
	if d.catalog.Excludes(exports.EquivalentTool, false) {
		return nil, errExportDisabled
	}
	return d.run(ctx, &actors.Call{Tool: step, Arguments: string(body), Principal: who, Limits: actors.Unlimited})
}
