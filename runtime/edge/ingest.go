package edge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/nested"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// upload is an ingest request from an authenticated caller. The body is valid only until the
// request ends.
type upload struct {
	caller   auth.Caller
	body     []byte
	encoding otlp.Encoding
	runFair  fairRunner
}

// fairRunner runs CPU-heavy work within one project's fair share of the processors.
type fairRunner func(work func() error) error

func (e *Edge) fairRunnerFor(who auth.Identity) fairRunner {
	return func(work func() error) error { return e.RunFair(e.ctx, who.Org, who.Project, work) }
}

// ingestFunc stores one kind of decompressed upload, and returns the encoded reply. It is
// independent of the transport.
type ingestFunc func(context.Context, upload) ([]byte, error)

var (
	errBrowserKey = httperror.New(fasthttp.StatusForbidden,
		"A web page must not hold a full key. Make an ingest key, which may only send data, and use that.")
	errContentType = httperror.New(fasthttp.StatusUnsupportedMediaType, "Content-Type must be application/x-protobuf or application/json.")
)

// ingestRoute returns a route that authenticates, reads and decompresses a request, and passes
// it to ingest. A route that is not OTLP takes JSON under any Content-Type, as curl and
// sendBeacon send it.
func (e *Edge) ingestRoute(ingest ingestFunc, isOTLP bool, status int) *route {
	handle := func(c *fasthttp.RequestCtx) error {
		caller, identity, err := e.authenticate(c, auth.ForIngest)
		if err != nil {
			return err
		}
		if identity.Access != directory.Ingest && !e.Origins.allow(header(c, "Origin")) {
			return errBrowserKey
		}
		c.Response.Header.Set("Callboard-Project-Id", identity.Project.String())
		c.Response.Header.Set("Callboard-Project-Name", url.PathEscape(identity.ProjectName))
		encoding, known := otlp.JSON, true
		if isOTLP {
			encoding, known = encodingOf(c)
		}
		if !known {
			return errContentType
		}

		memory := reservation{pool: e.uploadPool, tenant: caller.Digest.Slot}
		defer memory.release()
		body, err := readBody(c, &memory, ingestLimit)
		if err != nil {
			return err
		}
		reply, err := e.decompressAndIngest(e.ctx, ingest, upload{caller, body, encoding, e.fairRunnerFor(identity)}, header(c, "Content-Encoding"), &memory)
		if err != nil {
			return err
		}
		c.Success(encoding.ContentType(), reply)
		c.SetStatusCode(status)
		return nil
	}
	return &route{methods: map[string]handler{post: handle}, anyOrigin: true, otlp: isOTLP}
}

// decompressAndIngest decompresses an upload from HTTP or gRPC, reserves the memory to decode
// it, and passes it to ingest.
func (e *Edge) decompressAndIngest(ctx context.Context, ingest ingestFunc, u upload, compression string, memory *reservation) (_ []byte, err error) {
	if u.body, err = e.decompressors.decompress(compression, u.body, memory, u.runFair); err != nil {
		return nil, err
	}
	work := reservation{pool: e.decodePool, tenant: memory.tenant}
	defer work.release()
	if err := work.reserve(max(len(u.body), minBuffer)); err != nil {
		return nil, err
	}
	return ingest(ctx, u)
}

// encodingOf returns the OTLP encoding that a request's Content-Type names. For an unknown
// type it returns JSON, so that a person can read the error.
func encodingOf(c *fasthttp.RequestCtx) (encoding otlp.Encoding, known bool) {
	mediaType, _, _ := strings.Cut(header(c, "Content-Type"), ";")
	switch strings.ToLower(strings.TrimSpace(mediaType)) {
	case "application/x-protobuf", "application/protobuf", "application/octet-stream", "":
		return otlp.Protobuf, true
	case jsonType:
		return otlp.JSON, true
	}
	return otlp.JSON, false
}

// ingestSignal returns the ingestFunc for OTLP traces or logs.
func (e *Edge) ingestSignal(signal *otlp.Signal) ingestFunc {
	return func(ctx context.Context, u upload) ([]byte, error) {
		var chunks []otlp.Chunk
		var rejected otlp.Rejected
		err := u.runFair(func() (err error) {
			chunks, rejected, err = signal.Split(u.body, u.encoding)
			return err
		})
		if err != nil {
			return nil, err
		}
		response, err := e.Core.Do(ctx, dispatch.Request{Op: dispatch.OpIngest, Caller: u.caller, Chunks: chunks})
		if err != nil {
			return nil, err
		}
		rejected.Count += response.Ingested.Rejected
		rejected.Reason = cmp.Or(rejected.Reason, response.Ingested.Reason)
		return signal.Reply(rejected, u.encoding), nil
	}
}

// rejectMetrics stores nothing, and answers with a partial success that says so.
func rejectMetrics(_ context.Context, u upload) (reply []byte, err error) {
	err = u.runFair(func() (err error) {
		reply, err = otlp.RejectMetrics(u.body, u.encoding)
		return err
	})
	return reply, err
}

// ingestNested stores the one trace of POST /v1/trace, whose spans are nested JSON.
func (e *Edge) ingestNested(ctx context.Context, u upload) ([]byte, error) {
	var chunks []otlp.Chunk
	err := u.runFair(func() error {
		records, err := nested.Read(u.body, wire.Now())
		if err == nil {
			chunks = otlp.Pack(records)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if chunks[0].Size > otlp.MaxWeight {
		return nil, fault.Oversize("The trace is larger than the limit of %d MiB once decoded.", otlp.MaxWeight>>20)
	}
	if _, err := e.Core.Do(ctx, dispatch.Request{Op: dispatch.OpIngest, Caller: u.caller, Chunks: chunks}); err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"trace_id":"%s","spans":%d}`, chunks[0].Trace, chunks[0].Spans), nil
}

// ingestEvaluation stores the evaluation of POST /v1/evaluations.
func (e *Edge) ingestEvaluation(ctx context.Context, u upload) ([]byte, error) {
	if len(u.body) > int(messageLimit) {
		return nil, messageLimit.exceeded()
	}
	if err := wire.CheckObject(u.body); err != nil {
		return nil, fault.Invalid("The body is not a valid evaluation: %v.", err)
	}
	tool := &dispatch.ToolRequest{Tool: "log_evaluation", Arguments: wire.TrimBOM(u.body)}
	response, err := e.Core.Do(ctx, dispatch.Request{Op: dispatch.OpCallToolWithKey, Caller: u.caller, Tool: tool})
	return response.Body, err
}
