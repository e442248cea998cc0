// Package exports serves the two requests of an export, which protocol/export defines. It keeps
// nothing between them. It imports the tool framework, the query engine, scoring, the workspace,
// persistence and protocol.
package exports

import (
	"context"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// EquivalentTool is the tool that shows as much of a trace as an export does. A server that does
// not offer it must refuse exports.
const EquivalentTool = "get_trace_context"

// action names an export in the audit log.
const action = "export"

// Step is one kind of request. It runs in a call actor, as a tool does.
type Step struct {
	name string
	run  func(ctx context.Context, call tools.Call, body []byte) ([]byte, error)
}

// List answers an export.ListRequest, and Read an export.PageRequest.
var (
	List = newStep("list export", list)
	Read = newStep("read export", readPage)
)

func newStep[Request any](name string, answer func(context.Context, tools.Call, Request) ([]byte, error)) *Step {
	return &Step{name, func(ctx context.Context, call tools.Call, body []byte) ([]byte, error) {
		var request Request
		if err := wire.Unmarshal(body, &request); err != nil {
			return nil, fault.Invalid("The body is not a valid export request: %.200v.", err)
		}
		return answer(ctx, call, request)
	}}
}

// Run checks that the caller may read traces, and answers a request that is given as JSON.
func (s *Step) Run(ctx context.Context, call tools.Call, body []byte) ([]byte, error) {
	if who := call.Credential; who != nil && who.Access == directory.Account && !who.Scopes.Has(directory.ReadTraces) {
		return nil, fault.New(fault.PermissionDenied, "This service account lacks the scope traces:read, which an export needs. Ask an administrator to grant it.")
	}
	return s.run(ctx, call, body)
}

// String names the step in the log.
func (s *Step) String() string { return s.name }

func errFormat(format export.Format) error {
	return fault.Invalid("format must be %s, %s or %s, not %.40q.", export.OTLP, export.Parquet, export.Cases, format)
}
