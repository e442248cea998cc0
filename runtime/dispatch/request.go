package dispatch

import (
	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/runtime/auth"
)

// StreamSender is the edge's streams. Its methods are called concurrently, and by actors: they
// must not block or call the dispatcher. Both ignore a stream that has gone.
type StreamSender interface {
	// Send queues one JSON-RPC message or batch, and may keep it.
	Send(stream actors.StreamID, message []byte)
	// Close ends the stream after what is queued.
	Close(stream actors.StreamID)
}

// Request is one body of MCP messages. The dispatcher keeps nothing that it refers to,
// so its strings and bytes may point into the edge's buffers.
type Request struct {
	Caller    auth.Caller
	Transport actors.Transport
	// Session is the id as the client sent it, or empty.
	Session string
	Headers mcp.Headers
	// ToolErrors asks for a refused call as a tool error, not a 429. It is
	// implied on a WebSocket and in a batch.
	ToolErrors bool
	Body       []byte
}

// Response answers a Request that was not refused.
type Response struct {
	// Status is an HTTP status: 200, 202 with no body, or 400 or 404 with a
	// JSON-RPC error.
	Status int
	// Body is the caller's buffer with the reply appended. A reply has no newline.
	Body []byte
	// Session is set if the request opened one.
	Session ident.ID
	Quota   budget.Quota
}
