// Package tools is the framework of the MCP tools: one typed declaration gives a tool's schema,
// argument decoding, annotations and reference page. The tools themselves are under handlers. It
// imports the workspace, persistence and protocol.
package tools

import (
	"context"
	"reflect"

	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// Call is all that a tool may touch: the workspace of its principal's project.
type Call struct {
	Principal
	Workspace *workspace.Workspace

	warnings *[]string
}

// Warn adds to the result's warnings, if the tool was called with JSON arguments.
func (c Call) Warn(warnings ...string) {
	if c.warnings != nil {
		*c.warnings = append(*c.warnings, warnings...)
	}
}

// Effect is what a tool does to the project. It decides the tool's annotations.
type Effect int

// The effects of a tool.
const (
	Reads    Effect = iota
	Adds            // Each call adds something.
	Sets            // Repeating the call changes nothing more, and nothing is lost.
	Destroys        // Something stored is replaced or removed.
)

// Set is the part of the catalog that a tool belongs to.
type Set int

// The parts of the catalog.
const (
	Default    Set = iota // The tools of the hosted service.
	Queries               // Offered by default, but not with "hosted".
	Incidents             // Always for service accounts; for project keys with "all".
	Extras                // For project keys with "all".
	Operations            // Never offered: the admin API and ingest call them.
)

// Tool is a declared tool. It is not changed after Define.
type Tool struct {
	Name, Title string
	// Description is written for a model: when to use the tool, units, the next step.
	Description string
	Effect      Effect
	Set         Set
	// Scopes are what a service account needs. A tool with none is for project
	// keys only, unless it is Open.
	Scopes directory.Scopes
	Open   bool
	// Free tools do not count against the project's budget.
	Free bool
	// MaxArguments limits the arguments' JSON, in bytes, if it is not zero.
	MaxArguments int

	input  *inputSpec
	output reflect.Type
	// run decodes the arguments, calls the tool's function and encodes its result.
	run func(ctx context.Context, call Call, arguments []byte) ([]byte, error)
}

// Define completes a declaration with the tool's function, which may be called
// concurrently. In and Out are structs; inputSpec lists the tags that In may carry.
func Define[In, Out any](tool Tool, function func(context.Context, Call, In) (Out, error)) *Tool {
	tool.input, tool.output = specOf(reflect.TypeFor[In]()), reflect.TypeFor[Out]()
	tool.run = func(ctx context.Context, call Call, arguments []byte) (_ []byte, err error) {
		run := new(struct { // One allocation for all three.
			in       In
			out      Out
			warnings []string
		})
		if run.warnings, err = decodeInto(tool.input, "", arguments, &run.in, call.Member != nil); err != nil {
			return nil, err
		}
		call.warnings = &run.warnings
		if run.out, err = function(ctx, call, run.in); err != nil {
			return nil, err
		}
		return encodeResult(&run.out, run.warnings)
	}
	return &tool
}

// Run calls the tool with its arguments as JSON, which may be empty, and returns
// its result as compact JSON. fault.Of gives the public form of an error.
func (t *Tool) Run(ctx context.Context, call Call, arguments []byte) ([]byte, error) {
	if who := call.Credential; who != nil && who.Access == directory.Account && !t.allowsScopes(who.Scopes) {
		return nil, fault.New(fault.PermissionDenied, "This service account lacks a scope that %s needs. Ask an administrator to grant it.", t.Name)
	}
	if t.MaxArguments > 0 && len(arguments) > t.MaxArguments {
		return nil, fault.Invalid("The arguments are %d bytes, over the limit of %d KiB. Split them across calls.", len(arguments), t.MaxArguments>>10)
	}
	switch {
	case t.Effect == Reads:
	case call.IsReadOnly():
		return nil, fault.New(fault.PermissionDenied, "You have read-only access, and %s makes changes. Ask an administrator for the editor role, or connect again with full access.", t.Name)
	case call.Project.Archived:
		return nil, workspace.ErrArchived
	case !call.Ingesting:
		ctx = audit.Begin(ctx, call.AuditDraft(t.Name))
	}
	return t.run(ctx, call, arguments)
}

// String returns the tool's name.
func (t *Tool) String() string { return t.Name }

// allowsScopes reports whether a service account with these scopes may call the tool.
func (t *Tool) allowsScopes(scopes directory.Scopes) bool {
	return t.Open || t.Scopes != 0 && scopes.Has(t.Scopes)
}

// encodeResult returns a result as JSON, with its warnings if it has any.
func encodeResult(result any, warnings []string) ([]byte, error) {
	text, err := wire.Marshal(result)
	if err != nil || len(warnings) == 0 {
		return text, err
	}
	// Warnings lead, so that a client which cuts a long result still shows them.
	lead, err := wire.Marshal(map[string][]string{"warnings": warnings})
	if err != nil {
		return nil, err
	}
	if string(text) == "{}" {
		return lead, nil
	}
	lead[len(lead)-1] = ','
	return append(lead, text[1:]...), nil
}
