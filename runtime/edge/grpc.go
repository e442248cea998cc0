package edge

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

const (
	grpcType = "application/grpc"
	// grpcPrefixSize is the size of the header before each message: a flag that says whether
	// it is compressed, and its length.
	grpcPrefixSize = 5
)

// newGRPCMethods returns the ingestFunc of each gRPC method, by its path.
func (e *Edge) newGRPCMethods() map[string]ingestFunc {
	return map[string]ingestFunc{
		"/opentelemetry.proto.collector.trace.v1.TraceService/Export":     e.ingestSignal(otlp.Traces),
		"/opentelemetry.proto.collector.logs.v1.LogsService/Export":       e.ingestSignal(otlp.Logs),
		"/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": rejectMetrics,
	}
}

var (
	errGRPCMethod = fault.New(fault.NotEnabled, "This server takes OTLP traces, logs and metrics over gRPC, and no other service.")
	errNotGRPC    = httperror.New(http.StatusUnsupportedMediaType, "This path takes gRPC. OTLP over HTTP goes to /v1/traces and /v1/logs.")
)

// newGRPCServer returns an HTTP/2 server for unary gRPC calls. grpc-go is not used, because it
// would read and decompress a whole message before a handler could reserve memory for it.
func (e *Edge) newGRPCServer() *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true) // Only to say that the port is the wrong one.
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:           http.HandlerFunc(e.handleGRPC),
		Protocols:         &protocols,
		HTTP2:             &http.HTTP2Config{MaxReceiveBufferPerConnection: 2 << 20, WriteByteTimeout: stallTimeout},
		ReadHeaderTimeout: stallTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          discardLogger,
	}
}

// ServeGRPC accepts connections for OTLP over gRPC alone, until Shutdown. A TLS listener must offer h2.
func (e *Edge) ServeGRPC(listener net.Listener) error {
	if err := e.grpc.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// handleGRPC serves a gRPC call over HTTP/2.
func (e *Edge) handleGRPC(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor != 2 || r.Method != post || !strings.HasPrefix(r.Header.Get("Content-Type"), grpcType) {
		http.Error(w, "This connection takes only OTLP over gRPC. For anything else, use HTTP/1.1 on the server's main port.", http.StatusUnsupportedMediaType)
		return
	}
	head := w.Header()
	reply, err := e.callGRPC(r.URL.Path, r.Header.Get, &minRateReader{body: r.Body, conn: http.NewResponseController(w)})
	e.setGRPCHeaders(head.Set, err)
	if err != nil {
		return
	}
	head["Content-Length"] = nil // Some clients take a length to mean that no trailers follow.
	head.Set(http.TrailerPrefix+"Grpc-Status", "0")
	_, _ = w.Write(reply) // A client that has gone needs no answer.
}

// handleGRPCOverHTTP1 serves a gRPC call from a client that offered both HTTP versions
// in its TLS handshake, and so got HTTP/1.1. Exporters built on OkHttp, as Java's is, do that.
func (e *Edge) handleGRPCOverHTTP1(c *fasthttp.RequestCtx) error {
	if !strings.HasPrefix(header(c, "Content-Type"), grpcType) {
		return errNotGRPC
	}
	var body io.Reader
	if hasUnreadBody(c) {
		body = &minRateReader{body: c.RequestBodyStream(), conn: c.Conn()}
	} else {
		body = bytes.NewReader(c.Request.Body())
	}
	reply, err := e.callGRPC(string(c.Path()), func(name string) string { return header(c, name) }, body)
	e.setGRPCHeaders(c.Response.Header.Set, err)
	if err != nil {
		return nil //nolint:nilerr // The headers carry the error.
	}
	c.Response.Header.Set("Grpc-Status", "0")
	c.SetBodyStream(bytes.NewReader(reply), -1) // Only a chunked body can have trailers.
	return errors.Join(c.Response.Header.SetTrailer("Grpc-Status"), c.Request.CloseBodyStream())
}

// setGRPCHeaders sets the headers of a reply. If the call failed they include its status.
func (e *Edge) setGRPCHeaders(set func(name, value string), err error) {
	set("Content-Type", grpcType)
	set("Grpc-Accept-Encoding", "gzip,deflate,zstd,snappy")
	if err == nil {
		return
	}
	httpErr := e.recordError(err)
	set("Grpc-Status", strconv.Itoa(rpcCode(httpErr)))
	set("Grpc-Message", url.PathEscape(httpErr.Message))
	if httpErr.RetryAfter > 0 {
		status := otlp.RetryStatus(rpcCode(httpErr), httpErr.Message, httpErr.RetryAfter)
		set("Grpc-Status-Details-Bin", base64.RawStdEncoding.EncodeToString(status))
	}
}

// callGRPC runs one unary call, and returns its reply with the gRPC prefix.
// metadata returns a request header by its canonical name.
func (e *Edge) callGRPC(path string, metadata func(name string) string, from io.Reader) (_ []byte, err error) {
	defer fault.RecoverTo(&err)
	ingest := e.grpcMethods[path]
	if ingest == nil {
		return nil, errGRPCMethod
	}
	caller, err := auth.NewCaller(metadata("X-Project-Id"), credentialOf(metadata("Authorization"), "Bearer"), metadata("X-Api-Key"))
	if err != nil {
		return nil, err
	}
	authenticated, err := e.Core.Do(context.Background(), dispatch.Request{Op: dispatch.OpAuthenticate, Caller: caller, Purpose: auth.ForIngest})
	if err != nil {
		return nil, err
	}

	memory := reservation{pool: e.uploadPool, tenant: caller.Digest.Slot}
	defer memory.release()
	body, compressed, err := readGRPCMessage(from, &memory)
	if err != nil {
		return nil, err
	}
	compression := ""
	if compressed {
		compression = metadata("Grpc-Encoding")
	}
	reply, err := e.decompressAndIngest(e.ctx, ingest, upload{caller, body, otlp.Protobuf, e.fairRunnerFor(authenticated.Identity)}, compression, &memory)
	if err != nil {
		return nil, err
	}
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(reply))), reply...), nil
}

// readGRPCMessage reads the one message of a unary call into a buffer from the reservation.
func readGRPCMessage(from io.Reader, memory *reservation) (body []byte, compressed bool, err error) {
	var prefix [grpcPrefixSize]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		return nil, false, classifyReadError(err)
	}
	body, err = readLimited(from, memory, int(binary.BigEndian.Uint32(prefix[1:])), ingestLimit)
	return body, prefix[0] != 0, err
}
