package cluster

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/tools/workspace"
)

// A Node stands in for a dispatch.Dispatcher, which documents these methods. Each goes to the
// owner of the shard that the caller's credential names.

func (n *Node) forwardForCaller(ctx context.Context, caller auth.Caller, r request) (reply, error) {
	r.Shard = (caller.Digest.Slot % ident.Slots).Shard()
	session := r.Session
	if r.Message == nil {
		r.Caller = caller
	} else {
		session = r.Message.Session
	}
	out, err := n.forward(ctx, &r)
	if out.Refusal == nil || out.Refusal.Status != http.StatusNotFound {
		return out, err
	}
	// The caller's shard cannot tell a session of another from none at all.
	if id, ok := ident.Parse(session); ok && id.Slot().Shard() != r.Shard {
		if _, foreign := n.forward(ctx, &request{Op: opFindSession, Shard: id.Slot().Shard(), ID: id}); foreign != nil {
			return out, foreign
		}
	}
	return out, err
}

// Authenticate checks a caller.
func (n *Node) Authenticate(caller auth.Caller, purpose auth.Purpose) (auth.Identity, error) {
	out, err := n.forwardForCaller(n.ctx, caller, request{Op: opAuthenticate, Purpose: purpose})
	return out.Identity, err
}

// Post serves POST /mcp.
func (n *Node) Post(ctx context.Context, message *dispatch.Request, dst []byte) (dispatch.Response, error) {
	out, err := n.forwardForCaller(ctx, message.Caller, request{Op: opPost, Message: message})
	out.Response.Body = append(dst, out.Response.Body...)
	return out.Response, err
}

// Deliver hands a message to an SSE or WebSocket session, whose stream may be on any node.
func (n *Node) Deliver(message *dispatch.Request) (dispatch.Response, error) {
	out, err := n.forwardForCaller(n.ctx, message.Caller, request{Op: opDeliver, Message: message})
	return out.Response, err
}

// Connect opens an SSE or WebSocket session.
func (n *Node) Connect(caller auth.Caller, transport actors.Transport, stream actors.StreamID) (ident.ID, error) {
	return n.attach(caller, stream, request{Op: opConnect, Transport: transport})
}

// Listen serves GET /mcp.
func (n *Node) Listen(caller auth.Caller, session string, stream actors.StreamID) (ident.ID, error) {
	return n.attach(caller, stream, request{Op: opListen, Session: session})
}

func (n *Node) attach(caller auth.Caller, stream actors.StreamID, r request) (ident.ID, error) {
	r.Stream = globalStreamID(n.self, stream)
	held := new(streamOwner)
	n.streams.open.Store(stream, held)
	out, err := n.forwardForCaller(n.ctx, caller, r)
	if err != nil {
		n.streams.open.Delete(stream)
	} else if r.Op == opConnect {
		held.begin(out.ID.Slot().Shard(), out.Epoch)
	}
	return out.ID, err
}

// Hangup reports that a stream has ended. If no owner hears of it, the next one to list
// this node's streams finds it gone.
func (n *Node) Hangup(session ident.ID, stream actors.StreamID) {
	n.streams.open.Delete(stream)
	_, _ = n.forward(n.ctx, &request{Op: opHangup, Shard: session.Slot().Shard(), ID: session, Stream: globalStreamID(n.self, stream)})
}

// Delete serves DELETE /mcp.
func (n *Node) Delete(caller auth.Caller, session string) error {
	_, err := n.forwardForCaller(n.ctx, caller, request{Op: opDelete, Session: session})
	return err
}

// Ingest stores spans.
func (n *Node) Ingest(ctx context.Context, caller auth.Caller, chunks []otlp.Chunk) (workspace.IngestResult, error) {
	out, err := n.forwardForCaller(ctx, caller, request{Op: opIngest, Chunks: chunks})
	return out.Receipt, err
}

// Submit runs an operation for a sender of telemetry.
func (n *Node) Submit(ctx context.Context, caller auth.Caller, operation dispatch.ToolRequest) ([]byte, error) {
	out, err := n.forwardForCaller(ctx, caller, request{Op: opSubmit, Operation: operation})
	return out.Body, err
}

// Operate runs an operation for a caller who is already known to be allowed in the project.
func (n *Node) Operate(ctx context.Context, project ident.ID, operation dispatch.ToolRequest) ([]byte, error) {
	out, err := n.forward(ctx, &request{Op: opOperate, Shard: project.Slot().Shard(), ID: project, Operation: operation})
	return out.Body, err
}
