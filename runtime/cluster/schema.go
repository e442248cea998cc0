package cluster

import (
	"time"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/mcp"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools/workspace"
)

// This file gives field numbers to the values of other packages that nodes send each other,
// so that a change in those packages cannot change the protocol unnoticed. Each wire type
// has the fields of the type that it is named after, which documents them.

type wireRequest struct {
	Op         dispatch.Op      `cbor:"1,keyasint,omitzero"`
	Caller     wireCaller       `cbor:"2,keyasint,omitzero"`
	Transport  actors.Transport `cbor:"3,keyasint,omitzero"`
	Session    string           `cbor:"4,keyasint,omitzero"`
	Headers    wireHeaders      `cbor:"5,keyasint,omitzero"`
	ToolErrors bool             `cbor:"6,keyasint,omitzero"`
	Body       []byte           `cbor:"7,keyasint,omitzero"`
	Purpose    auth.Purpose     `cbor:"8,keyasint,omitzero"`
	Stream     actors.StreamID  `cbor:"9,keyasint,omitzero"`
	ID         ident.ID         `cbor:"10,keyasint,omitzero"`
	Chunks     []wireChunk      `cbor:"11,keyasint,omitzero"`
	Tool       *wireToolRequest `cbor:"12,keyasint,omitzero"`
}

type wireCaller struct {
	Slot    ident.Slot `cbor:"1,keyasint,omitzero"`
	Hash    [32]byte   `cbor:"2,keyasint,omitzero"`
	Project string     `cbor:"3,keyasint,omitzero"`
}

type wireHeaders struct {
	Version string `cbor:"1,keyasint,omitzero"`
	Method  string `cbor:"2,keyasint,omitzero"`
	Name    string `cbor:"3,keyasint,omitzero"`
}

type wireChunk struct {
	Trace      trace.ID        `cbor:"1,keyasint,omitzero"`
	Spans      int             `cbor:"2,keyasint,omitzero"`
	Size       int             `cbor:"3,keyasint,omitzero"`
	Data       []byte          `cbor:"4,keyasint,omitzero"`
	Unattached bool            `cbor:"5,keyasint,omitzero"`
	Own        wireCorrelation `cbor:"6,keyasint,omitzero"`
	Attached   wireCorrelation `cbor:"7,keyasint,omitzero"`
}

type wireCorrelation struct {
	Session trace.CorrelationKey `cbor:"1,keyasint,omitzero"`
	Prompt  trace.CorrelationKey `cbor:"2,keyasint,omitzero"`
	Start   wire.Time            `cbor:"3,keyasint,omitzero"`
	End     wire.Time            `cbor:"4,keyasint,omitzero"`
}

type wireToolRequest struct {
	Tool      string           `cbor:"1,keyasint,omitzero"`
	Arguments []byte           `cbor:"2,keyasint,omitzero"`
	Key       *wireCaller      `cbor:"3,keyasint,omitzero"`
	Limits    actors.LimitMode `cbor:"4,keyasint,omitzero"`
}

type wireResponse struct {
	Status   int              `cbor:"1,keyasint,omitzero"`
	Body     []byte           `cbor:"2,keyasint,omitzero"`
	Session  ident.ID         `cbor:"3,keyasint,omitzero"`
	Quota    wireQuota        `cbor:"4,keyasint,omitzero"`
	Identity wireIdentity     `cbor:"5,keyasint,omitzero"`
	Ingested wireIngestResult `cbor:"6,keyasint,omitzero"`
}

type wireQuota struct {
	Limit     int `cbor:"1,keyasint,omitzero"`
	Remaining int `cbor:"2,keyasint,omitzero"`
	Reset     int `cbor:"3,keyasint,omitzero"`
}

type wireIdentity struct {
	Org         ident.ID         `cbor:"1,keyasint,omitzero"`
	Project     ident.ID         `cbor:"2,keyasint,omitzero"`
	ProjectName string           `cbor:"3,keyasint,omitzero"`
	Access      directory.Access `cbor:"4,keyasint,omitzero"`
}

type wireIngestResult struct {
	Rejected int    `cbor:"1,keyasint,omitzero"`
	Reason   string `cbor:"2,keyasint,omitzero"`
}

type wireHTTPError struct {
	Status     int          `cbor:"1,keyasint,omitzero"`
	Message    string       `cbor:"2,keyasint,omitzero"`
	Code       string       `cbor:"3,keyasint,omitzero"`
	Scope      string       `cbor:"4,keyasint,omitzero"`
	RetryAfter int          `cbor:"5,keyasint,omitzero"`
	Quota      wireQuota    `cbor:"6,keyasint,omitzero"`
	Reason     fault.Reason `cbor:"7,keyasint,omitzero"`
}

type wireFault struct {
	Code       fault.Code    `cbor:"1,keyasint,omitzero"`
	Message    string        `cbor:"2,keyasint,omitzero"`
	Reason     fault.Reason  `cbor:"3,keyasint,omitzero"`
	RetryAfter time.Duration `cbor:"4,keyasint,omitzero"`
}

type wirePosition struct {
	Seq     uint64 `cbor:"1,keyasint,omitzero"`
	Hash    uint64 `cbor:"2,keyasint,omitzero"`
	Erased  uint64 `cbor:"3,keyasint,omitzero"`
	Partial bool   `cbor:"4,keyasint,omitzero"`
}

// requestToWire leaves out the ReplyBuffer, which stays on the node that has the client.
func requestToWire(r *dispatch.Request) *wireRequest {
	w := &wireRequest{
		Op: r.Op, Caller: callerToWire(r.Caller), Transport: r.Transport, Session: r.Session, Headers: wireHeaders(r.Headers),
		ToolErrors: r.ToolErrors, Body: r.Body, Purpose: r.Purpose, Stream: r.Stream, ID: r.ID,
	}
	for _, c := range r.Chunks {
		w.Chunks = append(w.Chunks, wireChunk{c.Trace, c.Spans, c.Size, c.Data, c.Unattached, wireCorrelation(c.Own), wireCorrelation(c.Attached)})
	}
	if t := r.Tool; t != nil {
		w.Tool = &wireToolRequest{Tool: t.Tool, Arguments: t.Arguments, Limits: t.Limits}
		if t.Key != nil {
			w.Tool.Key = new(callerToWire(*t.Key))
		}
	}
	return w
}

func (w *wireRequest) fromWire() dispatch.Request {
	r := dispatch.Request{
		Op: w.Op, Caller: w.Caller.fromWire(), Transport: w.Transport, Session: w.Session, Headers: mcp.Headers(w.Headers),
		ToolErrors: w.ToolErrors, Body: w.Body, Purpose: w.Purpose, Stream: w.Stream, ID: w.ID,
	}
	for _, c := range w.Chunks {
		r.Chunks = append(r.Chunks, otlp.Chunk{
			Trace: c.Trace, Spans: c.Spans, Size: c.Size, Data: c.Data, Unattached: c.Unattached,
			Own: trace.Correlation(c.Own), Attached: trace.Correlation(c.Attached),
		})
	}
	if t := w.Tool; t != nil {
		r.Tool = &dispatch.ToolRequest{Tool: t.Tool, Arguments: t.Arguments, Limits: t.Limits}
		if t.Key != nil {
			r.Tool.Key = new(t.Key.fromWire())
		}
	}
	return r
}

func callerToWire(c auth.Caller) wireCaller {
	return wireCaller{c.Digest.Slot, c.Digest.Hash, c.Project}
}

func (w wireCaller) fromWire() auth.Caller {
	return auth.Caller{Digest: directory.Digest{Slot: w.Slot, Hash: w.Hash}, Project: w.Project}
}

func responseToWire(r dispatch.Response) wireResponse {
	return wireResponse{r.Status, r.Body, r.Session, wireQuota(r.Quota), wireIdentity(r.Identity), wireIngestResult(r.Ingested)}
}

func (w *wireResponse) fromWire() dispatch.Response {
	return dispatch.Response{
		Status: w.Status, Body: w.Body, Session: w.Session,
		Quota: budget.Quota(w.Quota), Identity: auth.Identity(w.Identity), Ingested: workspace.IngestResult(w.Ingested),
	}
}

func httpErrorToWire(e *httperror.Error) *wireHTTPError {
	return &wireHTTPError{e.Status, e.Message, e.Code, e.Scope, e.RetryAfter, wireQuota(e.Quota), e.Reason}
}

func (w *wireHTTPError) fromWire() *httperror.Error {
	return &httperror.Error{Status: w.Status, Message: w.Message, Code: w.Code, Scope: w.Scope, RetryAfter: w.RetryAfter, Quota: budget.Quota(w.Quota), Reason: w.Reason}
}
