package dispatch

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/tools"
)

var (
	errNoSessionHeader = mcp.Errorf(mcp.InvalidRequest, "The Mcp-Session-Id header is missing: send initialize first, and repeat the id from its reply.")
	errNoBatches       = mcp.Errorf(mcp.InvalidRequest, "This revision of MCP has no batches: send one message at a time.")
	errBatchedOpening  = mcp.Errorf(mcp.InvalidRequest, "initialize may not be part of a batch.")
)

// exchange is the state of one MCP request until it is answered. route does what the request
// asks, and respond then waits for the calls that are still running and writes the reply.
type exchange struct {
	*Dispatcher
	dialect *mcp.Dialect
	// The request is a batch, or else single.
	single message
	batch  []message
	// rejection answers the whole request in place of its messages.
	rejection *mcp.Error

	who        tools.Principal
	session    *actors.Session // Nil in the stateless revision.
	listing    *tools.Listing
	transport  actors.Transport
	toolErrors bool

	opened  ident.ID
	quota   budget.Quota
	running bool // A call has been started, and not yet waited for.
}

// message is one JSON-RPC message, and for tools/call what it led to.
type message struct {
	mcp.Message
	tool *tools.Tool // Nil if the caller has none of that name.
	// running is set from the start of a call until its outcome is known.
	running *actors.Call
	outcome outcome
}

// Post serves POST /mcp in any revision, and waits for the reply, which it appends to dst.
//
// The end of ctx cancels a stateless call, and no other. ctx.Done is not called until such
// a call has run for 50 ms, so the edge can put off watching its connection until then.
func (d *Dispatcher) Post(ctx context.Context, request *Request, dst []byte) (Response, error) {
	x := exchange{Dispatcher: d, dialect: d.classic}
	if err := x.route(ctx, request); err != nil {
		return Response{}, err
	}
	return x.respond(dst), nil
}

// Deliver hands a message to an SSE or WebSocket session, and does not wait for calls.
// With status 202 the reply, if one is due, comes through the StreamSender. With 400 the body
// is a JSON-RPC error for the edge to pass on.
func (d *Dispatcher) Deliver(request *Request) (Response, error) {
	if !d.deliveries.Enter() {
		return Response{}, errDraining
	}
	sendsLater := false
	defer func() {
		if !sendsLater {
			d.deliveries.Leave()
		}
	}()
	x := &exchange{Dispatcher: d, dialect: d.classic}
	if err := x.route(context.Background(), request); err != nil {
		return Response{}, err
	}
	if x.rejection != nil {
		return x.respond(nil), nil
	}
	accepted := Response{Status: http.StatusAccepted, Quota: x.quota}
	sendsLater = x.running
	if sendsLater {
		go func() {
			defer d.deliveries.Leave()
			x.sendReply()
		}()
	} else {
		x.sendReply()
	}
	return accepted, nil
}

// route parses the request, and handles it by the first rule that matches.
func (x *exchange) route(ctx context.Context, request *Request) (err error) {
	var batch []mcp.Message
	x.single.Message, batch, x.rejection = mcp.Parse(request.Body)
	for _, parsed := range batch {
		x.batch = append(x.batch, message{Message: parsed})
	}
	x.transport = request.Transport
	x.toolErrors = request.ToolErrors || x.transport == actors.WebSocket || batch != nil
	switch {
	case x.rejection != nil:
	case x.transport != actors.StreamableHTTP:
		return x.handleInSession(ctx, request)
	case x.single.IsStateless(request.Headers):
		return x.handleStateless(ctx, request)
	case x.single.Method == mcp.Initialize && x.single.IsRequest():
		x.opened, err = x.open(request.Caller, actors.StreamableHTTP, mcp.Negotiate(x.single.Requested), 0)
		return err
	case request.Session != "":
		return x.handleInSession(ctx, request)
	default:
		x.rejection = errNoSessionHeader
	}
	_, err = x.authenticate(request.Caller, auth.ForMCP)
	return err
}

func (x *exchange) handleStateless(ctx context.Context, request *Request) (err error) {
	x.dialect = x.stateless
	if x.batch != nil {
		x.rejection = errNoBatches
	} else if x.single.IsRequest() {
		x.rejection = x.single.CheckStateless(request.Headers)
	}
	if x.who, err = x.authenticate(request.Caller, auth.ForMCP); err != nil {
		return err
	}
	x.listing = x.catalog.For(x.who)
	if x.rejection != nil || x.single.Method != mcp.CallTool || !x.single.IsRequest() {
		return nil
	}
	return x.callTool(ctx, &x.single)
}

func (x *exchange) handleInSession(ctx context.Context, request *Request) (err error) {
	if x.who, x.session, err = x.findSession(request.Caller, x.transport, request.Session); err != nil {
		return err
	}
	x.listing = x.session.Listing
	if x.who.Member != nil { // A changed role applies at once.
		x.listing = x.catalog.For(x.who)
	}
	if version := request.Headers.Version; x.transport == actors.StreamableHTTP && version != "" && !mcp.Revision(version).Supported() {
		x.rejection = mcp.Unsupported(version)
		x.Tree.Touch(x.session)
		return nil
	}
	if x.batch == nil {
		return x.handle(ctx, &x.single)
	}
	revision, err := x.Tree.Negotiate(x.session, "")
	if err == nil && !revision.Batches() {
		x.rejection = errNoBatches
		return nil
	}
	for i := 0; i < len(x.batch) && err == nil; i++ {
		_ = x.handle(ctx, &x.batch[i]) // In a batch a refusal is the message's own outcome.
	}
	return httpError(err, x.transport)
}

// handle does what one message of a session asks. Most ask only for a reply.
func (x *exchange) handle(ctx context.Context, m *message) error {
	switch {
	case m.Method == mcp.Cancelled:
		x.Tree.Cancel(x.session, m.Target)
	case !m.IsRequest():
	case m.Method == mcp.CallTool:
		return x.callTool(ctx, m)
	case m.Method == mcp.Initialize && x.batch != nil:
		m.Invalid = errBatchedOpening
	case m.Method == mcp.Initialize:
		_, err := x.Tree.Negotiate(x.session, mcp.Negotiate(m.Requested))
		return httpError(err, x.transport)
	}
	x.Tree.Touch(x.session)
	return nil
}
