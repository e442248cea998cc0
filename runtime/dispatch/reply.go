package dispatch

import (
	"net/http"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/tools/prompts"
)

// maxFrame is the largest message that common WebSocket clients accept.
const maxFrame = 1 << 20

// usualReply is room enough for a small result, so that its buffer need not grow.
const usualReply = 512

var errOversized = fault.Invalid("The result is over the 1 MiB limit of a WebSocket message: ask for a smaller page, or use Streamable HTTP.")

// respond waits for the exchange's calls, and appends its reply.
func (x *exchange) respond(dst []byte) Response {
	response := Response{Status: http.StatusOK, Session: x.opened, Quota: x.quota}
	known := true
	switch {
	case x.rejection != nil:
		response.Status, response.Body = http.StatusBadRequest, mcp.AppendError(dst, x.single.ID, x.rejection)
	case x.batch != nil:
		response.Body = x.appendBatch(dst)
	default:
		response.Body, known = x.appendReply(dst, &x.single)
	}
	if len(response.Body) == len(dst) {
		response.Status = http.StatusAccepted
	} else if !known && x.dialect == x.stateless {
		response.Status = http.StatusNotFound
	}
	return response
}

// sendReply sends the reply down the session's stream. There, a call that the
// client cancelled gets none: the client has forgotten its id.
func (x *exchange) sendReply() {
	if reply := x.respond(make([]byte, 0, usualReply)).Body; len(reply) > 0 && x.single.outcome.err != errCancelled {
		x.streams.Send(x.session.Stream, reply)
	}
}

// appendBatch appends the array of a batch's replies, or nothing if none is due.
func (x *exchange) appendBatch(dst []byte) []byte {
	separator := byte('[')
	for i := range x.batch {
		if m := &x.batch[i]; m.Invalid != nil || m.IsRequest() {
			dst, _ = x.appendReply(append(dst, separator), m)
			separator = ','
		}
	}
	if separator == ',' {
		dst = append(dst, ']')
	}
	return dst
}

// appendReply appends the reply to one message, if one is due, and reports whether its method
// is known.
func (x *exchange) appendReply(dst []byte, m *message) (reply []byte, known bool) {
	switch {
	case m.Invalid != nil:
		return mcp.AppendError(dst, m.ID, m.Invalid), true
	case !m.IsRequest():
		return dst, true
	case m.Method == mcp.CallTool:
		return x.appendOutcome(dst, m), true
	case m.Method == mcp.ListTools:
		return x.dialect.AppendTools(dst, m.ID, x.listing.JSON), true
	case m.Method == mcp.ListPrompts:
		return x.dialect.AppendPrompts(dst, m.ID, prompts.List(x.listing)), true
	case m.Method == mcp.GetPrompt:
		return x.appendPrompt(dst, m), true
	case m.Method == mcp.Initialize && x.dialect == x.classic:
		return x.dialect.AppendInitialize(dst, m.ID, mcp.Negotiate(m.Requested)), true
	}
	return x.dialect.AppendFixed(dst, m.ID, m.Method)
}

// appendPrompt appends the reply to prompts/get, which does not count against the call budget.
func (x *exchange) appendPrompt(dst []byte, m *message) []byte {
	description, text, err := prompts.Get(x.listing, m.Name, m.Arguments)
	if err != nil {
		return mcp.AppendError(dst, m.ID, err)
	}
	return x.dialect.AppendPrompt(dst, m.ID, description, text)
}

// appendOutcome appends the reply to tools/call, after waiting for the call if it still runs.
func (x *exchange) appendOutcome(dst []byte, m *message) []byte {
	if m.running != nil {
		result, err := m.running.Wait()
		x.finish(m, result, err)
	}
	switch {
	case m.outcome.err != nil:
		return mcp.AppendError(dst, m.ID, m.outcome.err)
	case m.outcome.failure != nil:
		return x.dialect.AppendFailure(dst, m.ID, m.outcome.failure)
	}
	reply := x.dialect.AppendText(dst, m.ID, m.outcome.text)
	if x.transport == actors.WebSocket && len(reply) >= maxFrame {
		return x.dialect.AppendFailure(dst, m.ID, errOversized)
	}
	return reply
}
