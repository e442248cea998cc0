// Package edge is the HTTP side of the server. On one listener it serves MCP over Streamable
// HTTP, HTTP+SSE and WebSocket, and OTLP over HTTP and gRPC, and it forwards requests to the
// admin API, the console and the OAuth server. It owns the connections and hands plain values to a [dispatch.Handler]. It
// imports runtime/auth, runtime/dispatch, runtime/httperror and the layers below runtime.
package edge

import (
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// Config holds the dependencies and settings of an [Edge].
type Config struct {
	Core dispatch.Handler
	// RunFair runs CPU-heavy work within a project's fair share of the processors.
	RunFair func(ctx context.Context, org, project ident.ID, work func() error) error
	// Streams holds the open SSE and WebSocket streams. Core must send its messages to the
	// same value.
	Streams *Streams
	// Admin serves /admin, to requests that bear AdminToken.
	Admin      http.Handler
	AdminToken string
	// AdminAs returns the handler of /admin for the bearer of a key, which has yet to be checked.
	AdminAs func(directory.Digest) http.Handler
	// OAuth serves /oauth and /.well-known, and Challenge is the WWW-Authenticate header of a 401 from
	// MCP. Both are unset if the server does not know its own address.
	OAuth     http.Handler
	Challenge string
	// Backup writes the body of GET /admin/backup.
	Backup func(context.Context, io.Writer) error
	// Console serves / and /console. It does its own authentication and Origin check.
	Console http.Handler
	// Origins lists the web origins whose pages may call the server.
	Origins Origins
	// OnRefused is called, concurrently, with each error that is sent to a client. It may be
	// nil.
	OnRefused func(*httperror.Error)
	// Ready reports whether Core can serve, for /readyz. Nil means always.
	Ready func() bool
	Log   *slog.Logger
}

const (
	// stallTimeout is how long a client may take to send its headers, to accept a
	// reply, or to send more of a body.
	stallTimeout = 20 * time.Second
	// idleTimeout is how long an idle connection stays open. It outlasts the timeouts of
	// common clients and proxies, so that they are the ones to close.
	idleTimeout    = 11 * time.Minute
	maxHeaderBytes = 16 << 10
)

// The memory for request bodies. Ingest has its own, so that it cannot starve MCP.
// Decoding and storing a body takes several times its size, so fewer bytes may be
// at that stage at once.
const (
	ingestMemory  = 160 << 20
	decodeMemory  = 80 << 20
	messageMemory = 64 << 20
)

// discardLogger drops what the HTTP libraries would log: clients' mistakes, which may quote a
// secret.
var discardLogger = log.New(io.Discard, "", 0)

// Edge is the server for HTTP, WebSocket and gRPC connections. It is safe for concurrent use.
type Edge struct {
	Config
	http        fasthttp.Server
	grpc        *http.Server
	grpcMethods map[string]ingestFunc // By path.
	routes      map[string]*route
	admin       *route
	console     *route
	oauth       *route
	draining    atomic.Bool

	messagePool, uploadPool, decodePool *memoryPool
	decompressors                       decompressorPool

	// ctx is cancelled by Shutdown.
	ctx    context.Context
	cancel context.CancelFunc
}

// New returns an edge that is ready to Serve.
func New(config Config) *Edge {
	e := &Edge{Config: config, decompressors: newDecompressorPool()}
	e.messagePool, e.uploadPool, e.decodePool = newMemoryPool(messageMemory), newMemoryPool(ingestMemory), newMemoryPool(decodeMemory)
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.grpcMethods = e.newGRPCMethods()
	e.routes, e.admin = e.newRoutes(), e.newAdminRoute()
	e.grpc = e.newGRPCServer()
	e.console = &route{fallback: func(c *fasthttp.RequestCtx) error { return e.serveNetHTTP(c, e.Console, consoleTenant) }, ownOrigin: true}
	e.oauth = &route{fallback: e.serveOAuth, anyOrigin: true}
	e.http = fasthttp.Server{
		Handler:                      e.handle,
		ErrorHandler:                 e.handleMalformed,
		Logger:                       discardLogger,
		ReadBufferSize:               maxHeaderBytes,
		ReadTimeout:                  stallTimeout,
		WriteTimeout:                 stallTimeout,
		IdleTimeout:                  idleTimeout,
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		SecureErrorLogMessage:        true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		NoDefaultDate:                true,
		KeepHijackedConns:            true,
		CloseOnShutdown:              true,
	}
	return e
}

// Serve accepts connections until Shutdown, or until the listener is closed. Those that
// start with the HTTP/2 preface are served as gRPC, and the others as HTTP/1.
func (e *Edge) Serve(from net.Listener) error {
	return e.http.Serve(sniffListener{retryListener{from, e.Log}, e.grpc})
}

// Drain makes /readyz fail. Requests are still handed to the core.
func (e *Edge) Drain() { e.draining.Store(true) }

// Shutdown closes the listeners and every stream, and waits until ctx ends for
// replies to be written.
func (e *Edge) Shutdown(ctx context.Context) error {
	e.cancel()
	grpc := make(chan error, 1)
	go func() { grpc <- errors.Join(e.grpc.Shutdown(ctx), e.grpc.Close()) }()
	return errors.Join(e.http.ShutdownWithContext(ctx), e.Streams.closeAll(ctx), <-grpc)
}

// handle is the fasthttp handler: it routes a request, serves it and writes any error.
func (e *Edge) handle(c *fasthttp.RequestCtx) {
	r := e.route(c.Path())
	if err := e.serve(c, r); err != nil {
		e.writeError(c, r, err)
	}
	if hasUnreadBody(c) && !c.Hijacked() {
		lingeringClose(c)
	}
}
