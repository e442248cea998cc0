package dispatch

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools"
)

// outcome is the answer to tools/call: an error, or else a failure, or else text.
type outcome struct {
	err     *mcp.Error
	failure *fault.Error
	text    []byte
}

// unknownTool stands in for a tool that the caller does not have, so that a call of it
// is counted as any other that fails.
type unknownTool struct{}

var errUnknownTool = fault.Invalid("Unknown tool.")

func (unknownTool) Run(context.Context, tools.Call, []byte) ([]byte, error) {
	return nil, errUnknownTool
}

func (unknownTool) String() string { return "unknown" }

// callTool runs the tool of a message. A lone POST waits for it here. In a batch or on a
// stream it is only started, so that the next message need not wait.
func (x *exchange) callTool(ctx context.Context, m *message) error {
	call := &actors.Call{Tool: unknownTool{}, Arguments: m.Arguments, Principal: x.who, Limits: actors.Budgeted, Session: x.session, RequestID: m.ID}
	m.tool = x.listing.Find(m.Name)
	if m.tool == nil && x.session != nil {
		m.tool = x.session.Listing.Find(m.Name) // The client was told of it, so the tool says why it refuses.
	}
	if m.tool != nil {
		call.Tool = m.tool
		if m.tool.Free {
			call.Limits = actors.ConcurrencyLimited
		}
	}
	var result actors.Result
	var err error
	waits := x.batch == nil && x.transport == actors.StreamableHTTP
	if waits {
		result, err = x.Tree.Call(ctx, call)
	} else {
		result.Quota, err = x.Tree.Start(call)
	}
	if result.Quota.Counted() {
		x.quota = result.Quota
	}
	switch refusal := refusalOf(err, x.transport, result.Quota); {
	case refusal != nil:
		return x.refuse(m, refusal)
	case waits:
		x.finish(m, result, err)
	default:
		m.running, x.running = call, true
	}
	return nil
}

// refuse returns a call's refusal, or makes it the message's outcome if the client takes
// a limit as a tool error. A batch always has an outcome for each message.
func (x *exchange) refuse(m *message, refusal *httperror.Error) error {
	if x.session != nil {
		x.Tree.Touch(x.session)
	}
	if refusal.Status != http.StatusTooManyRequests || !x.toolErrors {
		m.outcome.err = mcp.Refusal(refusal.Status, refusal.Message, refusal.RetryAfter)
		return refusal
	}
	x.observer.Refused(refusal)
	m.outcome.failure = &fault.Error{
		Code: fault.RateLimited, Message: refusal.Message, Reason: fault.Reason(refusal.Code),
		RetryAfter: time.Duration(refusal.RetryAfter) * time.Second,
	}
	return nil
}

// finish turns the answer to a call into the message's outcome, and counts it.
func (x *exchange) finish(m *message, result actors.Result, err error) {
	code := Succeeded
	switch {
	case err == nil:
		m.outcome.text = result.Text
	case errors.Is(err, actors.ErrCancelled):
		m.outcome.err, code = errCancelled, Cancelled
	case errors.Is(err, actors.ErrInterrupted), errors.Is(err, actors.ErrNoSession):
		m.outcome.err, code = errInterrupted, Cancelled
	case m.tool == nil:
		m.outcome.err = mcp.Errorf(mcp.InvalidParams, "Unknown tool %.100q: tools/list has the ones that this credential may call.", m.Name)
		code = fault.InvalidArgument
	default:
		m.outcome.failure = fault.Public(err)
		code = m.outcome.failure.Code
	}
	x.observer.Called(m.tool, code, result.Took)
}
