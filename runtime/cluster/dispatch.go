package cluster

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/dispatch"
)

// Do implements [dispatch.Handler]: it has the owner of the request's shard serve it.
func (n *Node) Do(ctx context.Context, r dispatch.Request) (dispatch.Response, error) {
	stream := r.Stream
	var owner *streamOwner // Set if the request opens a stream.
	switch r.Op {
	case dispatch.OpConnect, dispatch.OpListen:
		owner = new(streamOwner)
		n.streams.open.Store(stream, owner)
		r.Stream = globalStreamID(n.self, stream)
	case dispatch.OpHangup:
		// If the owner never hears of the hangup, its next probe finds the stream gone.
		n.streams.open.Delete(stream)
		r.Stream = globalStreamID(n.self, stream)
	}
	out, err := n.forwardDispatch(ctx, &r)
	switch {
	case err != nil && owner != nil:
		n.streams.open.Delete(stream)
	case r.Op == dispatch.OpConnect:
		owner.begin(out.Dispatch.Session.Slot().Shard(), out.Epoch)
	case r.ReplyBuffer != nil:
		out.Dispatch.Body = append(r.ReplyBuffer, out.Dispatch.Body...)
	}
	return out.Dispatch.fromWire(), err
}

// forwardDispatch sends a request to the shard that its ID or its caller's credential names.
func (n *Node) forwardDispatch(ctx context.Context, r *dispatch.Request) (reply, error) {
	shard := (r.Caller.Digest.Slot % ident.Slots).Shard()
	if !r.ID.IsZero() {
		shard = r.ID.Slot().Shard()
	}
	out, err := n.forward(ctx, &request{Op: opDispatch, Shard: shard, Dispatch: requestToWire(r)})
	if out.Refusal == nil || out.Refusal.Status != http.StatusNotFound {
		return out, err
	}
	// The caller's shard cannot tell another shard's session from none at all.
	if id, ok := ident.Parse(r.Session); ok && id.Slot().Shard() != shard {
		if _, foreign := n.forward(ctx, &request{Op: opFindSession, Shard: id.Slot().Shard(), ID: id}); foreign != nil {
			return out, foreign
		}
	}
	return out, err
}
