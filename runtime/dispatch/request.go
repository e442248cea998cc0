package dispatch

import (
	"context"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/tools/workspace"
)

// Handler serves requests. A [Dispatcher] serves them itself, and a node of a cluster
// forwards each to the dispatcher that has its data. It is safe for concurrent use.
type Handler interface {
	Do(context.Context, Request) (Response, error)
}

// StreamSender writes to the clients' open streams (SSE, WebSocket and GET /mcp). Its
// methods are called concurrently, and by actors: they must not block or call the
// dispatcher. Both ignore a stream that has gone.
type StreamSender interface {
	// Send queues one JSON-RPC message or batch, and may keep it.
	Send(stream actors.StreamID, message []byte)
	// Close ends the stream after what is queued.
	Close(stream actors.StreamID)
}

// Op is the operation that a Request asks for. Each is served by the Dispatcher's method
// of the same name, which documents it. Nodes send these values to each other, so a new
// one goes at the end.
type Op uint8

// The operations, each with the fields that it reads and those that it answers with.
const (
	OpAuthenticate      Op = iota + 1 // Caller, Purpose -> Identity
	OpPost                            // Caller, Session, Headers, ToolErrors, Body, ReplyBuffer -> Status, Body, Session, Quota
	OpDeliver                         // Caller, Transport, Session, ToolErrors, Body -> Status, Body, Quota
	OpConnect                         // Caller, Transport, Stream -> Session
	OpListen                          // Caller, Session, Stream -> Session
	OpHangup                          // ID (the session), Stream
	OpDelete                          // Caller, Session
	OpIngest                          // Caller, Chunks -> Ingested
	OpCallToolWithKey                 // Caller, Tool -> Body
	OpCallToolAsProject               // ID (the project), Tool -> Body
	OpListExport                      // Caller, Body -> Body
	OpReadExport                      // Caller, Body -> Body
)

// IsExport reports whether the operation is a step of an export, which only reads and has no
// deadline.
func (op Op) IsExport() bool { return op == OpListExport || op == OpReadExport }

// Request is one operation and its arguments. The dispatcher keeps nothing that an MCP
// message refers to, so its strings and bytes may point into the edge's buffers.
type Request struct {
	Op        Op
	Caller    auth.Caller
	Transport actors.Transport
	// Session is the id as the client sent it, or empty.
	Session string
	Headers mcp.Headers
	// ToolErrors asks for a refused call as a tool error, not a 429. It is
	// implied on a WebSocket and in a batch.
	ToolErrors bool
	// Body is one JSON-RPC message, or a batch.
	Body    []byte
	Purpose auth.Purpose
	Stream  actors.StreamID
	// ID names a session or a project, in an operation that has no Caller.
	ID     ident.ID
	Chunks []otlp.Chunk
	Tool   *ToolRequest
	// ReplyBuffer is what the reply is appended to. It may be nil.
	ReplyBuffer []byte
}

// Response answers a Request that was not refused.
type Response struct {
	// Status is an HTTP status: 200, 202 with no body, or 400 or 404 with a
	// JSON-RPC error.
	Status int
	// Body is the ReplyBuffer with the reply appended, or a tool's result. A reply has no newline.
	Body []byte
	// Session is set if the request opened one, or gave one a stream.
	Session ident.ID
	// Quota is what is left of the project's calls, if the request counted against them.
	Quota    budget.Quota
	Identity auth.Identity
	Ingested workspace.IngestResult
}

// Do serves a request with the method that its Op names.
func (d *Dispatcher) Do(ctx context.Context, r Request) (response Response, err error) {
	switch r.Op {
	case OpPost:
		return d.Post(ctx, &r, r.ReplyBuffer)
	case OpDeliver:
		return d.Deliver(&r)
	case OpAuthenticate:
		response.Identity, err = d.Authenticate(r.Caller, r.Purpose)
	case OpConnect:
		response.Session, err = d.Connect(r.Caller, r.Transport, r.Stream)
	case OpListen:
		response.Session, err = d.Listen(r.Caller, r.Session, r.Stream)
	case OpHangup:
		d.Hangup(r.ID, r.Stream)
	case OpDelete:
		err = d.Delete(r.Caller, r.Session)
	case OpIngest:
		response.Ingested, err = d.Ingest(ctx, r.Caller, r.Chunks)
	case OpCallToolWithKey:
		response.Body, err = d.CallToolWithKey(ctx, r.Caller, *r.Tool)
	case OpCallToolAsProject:
		response.Body, err = d.CallToolAsProject(ctx, r.ID, *r.Tool)
	case OpListExport:
		response.Body, err = d.ListExport(ctx, r.Caller, r.Body)
	case OpReadExport:
		response.Body, err = d.ReadExport(ctx, r.Caller, r.Body)
	default:
		err = ErrUnknownOp
	}
	return response, err
}
