package actors

import (
	"context"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/workspace"
)

// call is the actor of one run of one tool. It gets one message, and its Receive blocks
// for as long as the tool takes. It recovers from nothing: a panic fails the actor, and
// its parent then answers the caller.
type call struct{}

// runCall is the message of a call.
type runCall struct {
	ctx       context.Context
	call      *Call
	workspace *workspace.Workspace
	parent    *actor.PID
	log       *slog.Logger
}

// callReturned is a call's message to its parent.
type callReturned struct {
	call *Call
	text []byte
	err  error
}

// Receive runs the tool, reports to the parent, and stops.
func (call) Receive(ctx actor.Context) {
	defer addStack()
	if m, ok := ctx.Message().(*runCall); ok {
		c := m.call
		text, err := c.Tool.Run(m.ctx, tools.Call{Workspace: m.workspace, Principal: c.Principal}, []byte(c.Arguments))
		if err != nil && c.Limits != Unlimited && fault.Public(err).Code == fault.Internal {
			m.log.Error("tool call failed", "tool", c.Tool.String(), "project", c.Principal.Project.ID, "error", err)
		}
		ctx.Send(ctx.Parent(), &callReturned{c, text, err})
		ctx.Stop(ctx.Self())
	}
}
