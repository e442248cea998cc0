package dispatch

import (
	"errors"
	"net/http"
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/httperror"
)

// ErrForeignSession refuses a session that another credential opened.
var ErrForeignSession = httperror.New(http.StatusForbidden, "Session belongs to a different project")

// ErrAnswerLost means that a node of a cluster was given a request, and may have done and answered it.
var ErrAnswerLost = fault.Retry(time.Second, "The node that was serving this request was lost. If it was a write, it may have been applied: check before repeating it.")

// ErrUnknownOp refuses an operation that only a later release, on another node, knows.
var ErrUnknownOp = fault.Retry(time.Second, "The node that owns this data runs an older release. Try again when the upgrade has finished.")

var (
	errSessionRequired = httperror.New(http.StatusBadRequest, "Session id required: open a session first")
	errNoSSESession    = httperror.New(http.StatusNotFound, "Unknown sessionId")
	errDraining        = &httperror.Error{Status: http.StatusServiceUnavailable, Message: "The server is shutting down", RetryAfter: 1}

	errCancelled   = mcp.Errorf(mcp.RequestCancelled, "The client cancelled the call. If it was a write, it may have been applied.")
	errInterrupted = mcp.Errorf(mcp.RequestCancelled,
		"The call was cancelled because its session, its credential or the server ended. If it was a write, it may have been applied.")
)

// refusals is the HTTP form of each of the actors' refusals.
var refusals = map[actors.Refusal]*httperror.Error{
	actors.ErrProjectFull:     tooManySessions("project"),
	actors.ErrOrgFull:         tooManySessions("organization"),
	actors.ErrBudgetSpent:     {Status: http.StatusTooManyRequests, Message: "Too many requests", Code: "MCP_TOOL_CALL_RATE_LIMITED"},
	actors.ErrTooManyInFlight: {Status: http.StatusTooManyRequests, Message: "Too many calls in flight", Code: "MCP_TOO_MANY_IN_FLIGHT", RetryAfter: 1},
	actors.ErrNoSession:       httperror.New(http.StatusNotFound, "Session not found"),
	actors.ErrRevoked:         auth.ErrInvalidKey,
	actors.ErrDraining:        errDraining,
}

func tooManySessions(scope string) *httperror.Error {
	return &httperror.Error{Status: http.StatusTooManyRequests, Message: "Too many sessions", Code: "MCP_SESSION_LIMIT_REACHED", Scope: scope, RetryAfter: 5}
}

// httpError gives a refusal its HTTP form, and returns any other error as it is.
func httpError(err error, transport actors.Transport) error {
	if refusal := refusalOf(err, transport, budget.Quota{}); refusal != nil {
		return refusal
	}
	return err
}

// refusalOf returns the HTTP form of a refusal, or nil for any other error. The quota is
// that of the call which was refused.
func refusalOf(err error, transport actors.Transport, quota budget.Quota) *httperror.Error {
	switch refusal, refused := errors.AsType[actors.Refusal](err); {
	case !refused:
		return nil
	case refusal == actors.ErrNoSession && transport == actors.SSE:
		return errNoSSESession
	case refusal == actors.ErrBudgetSpent:
		spent := *refusals[refusal]
		spent.RetryAfter, spent.Quota = quota.Reset, quota
		return &spent
	default:
		return refusals[refusal]
	}
}
