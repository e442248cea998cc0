package edge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// readMCPRequest reads the caller, options and body of a POST of MCP messages into request. It
// authenticates before it reads a large body.
func (e *Edge) readMCPRequest(c *fasthttp.RequestCtx, request *dispatch.Request, memory *reservation) (err error) {
	if hasUnreadBody(c) {
		request.Caller, _, err = e.authenticate(c, auth.ForMCP)
	} else {
		request.Caller, err = callerOf(c, "") // The core checks it along with the message.
	}
	if err != nil {
		return err
	}
	request.ToolErrors = strings.EqualFold(header(c, "X-Rate-Limit-Style"), "tool-error")
	*memory = reservation{pool: e.messagePool, tenant: request.Caller.Digest.Slot}
	request.Body, err = readBody(c, memory, messageLimit)
	return err
}

// postMCP serves POST /mcp, which carries the client's messages in the Streamable HTTP
// transport.
func (e *Edge) postMCP(c *fasthttp.RequestCtx) error {
	var memory reservation
	defer memory.release()
	request := dispatch.Request{
		Op:      dispatch.OpPost,
		Session: header(c, sessionHeader),
		Headers: mcp.Headers{Version: header(c, versionHeader), Method: header(c, "Mcp-Method"), Name: header(c, "Mcp-Name")},
	}
	ctx := &disconnectContext{conn: c.Conn()}
	if err := e.readMCPRequest(c, &request, &memory); err != nil {
		return err
	}
	request.ReplyBuffer = c.Response.SwapBody(nil)[:0]
	response, err := e.Core.Do(ctx, request)
	if !ctx.stop() {
		c.SetConnectionClose()
	}
	if err != nil {
		return err
	}
	writeMCPResponse(c, response)
	return nil
}

// maxReusedReplyBuffer is the largest reply buffer that a connection keeps for its next
// request.
const maxReusedReplyBuffer = 128 << 10

// writeMCPResponse writes the core's response as JSON, or as one event if the client accepts
// only an event stream.
func writeMCPResponse(c *fasthttp.RequestCtx, response dispatch.Response) {
	c.SetStatusCode(response.Status)
	setRateLimitHeaders(c, response.Quota)
	if !response.Session.IsZero() {
		c.Response.Header.Set(sessionHeader, response.Session.String())
	}
	body := response.Body
	switch {
	case len(body) == 0:
	case response.Status == fasthttp.StatusOK && acceptsOnlyEventStream(header(c, "Accept")):
		c.SetContentType(eventsType)
		body = slices.Concat(eventStart, body, eventEnd)
	default:
		c.SetContentType(jsonType)
	}
	if cap(body) > maxReusedReplyBuffer {
		c.Response.SetBodyRaw(body)
	} else {
		c.Response.SwapBody(body)
	}
}

func acceptsOnlyEventStream(accept string) bool {
	accept = strings.ToLower(accept)
	return !strings.Contains(accept, jsonType) && strings.Contains(accept, eventsType) &&
		!strings.Contains(accept, "*/*") && !strings.Contains(accept, "application/*")
}

// checkRevision rejects a GET or a DELETE that names an unsupported MCP revision. An
// authentication error takes precedence.
func (e *Edge) checkRevision(c *fasthttp.RequestCtx) error {
	version := header(c, versionHeader)
	if version == "" || mcp.Revision(version).Supported() {
		return nil
	}
	_, _, err := e.authenticate(c, auth.ForMCP)
	return cmp.Or[error](err, httperror.New(fasthttp.StatusBadRequest, mcp.Unsupported(version).Message))
}

// getMCP serves GET /mcp, which opens a session's stream for messages from the server.
func (e *Edge) getMCP(c *fasthttp.RequestCtx) error {
	caller, _, err := e.authenticate(c, auth.ForMCP)
	if err != nil {
		return err
	}
	session := header(c, sessionHeader)
	if session == "" {
		c.Response.Header.Set("Allow", post)
		return httperror.New(fasthttp.StatusMethodNotAllowed, "GET needs an Mcp-Session-Id header: POST initialize first")
	}
	if err := e.checkRevision(c); err != nil {
		return err
	}
	s, err := e.openStream(dispatch.Request{Op: dispatch.OpListen, Caller: caller, Session: session})
	if err != nil {
		return err
	}
	e.streamEvents(c, s, "")
	return nil
}

// deleteMCP serves DELETE /mcp, which ends a session.
func (e *Edge) deleteMCP(c *fasthttp.RequestCtx) error {
	caller, err := callerOf(c, "")
	if err = cmp.Or(err, e.checkRevision(c)); err != nil {
		return err
	}
	_, err = e.Core.Do(context.Background(), dispatch.Request{Op: dispatch.OpDelete, Caller: caller, Session: header(c, sessionHeader)})
	return err
}
