package edge

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// handler writes its response, or returns an error for [Edge.writeError] to write.
type handler func(*fasthttp.RequestCtx) error

// route holds the handlers of one path, and its rules for origins and errors.
type route struct {
	methods map[string]handler
	// fallback serves the methods that are not listed. If it is nil, they get 405.
	fallback handler
	// anyOrigin leaves any Origin check to the handler, which knows the key.
	anyOrigin bool
	// ownOrigin skips the Origin check and CORS, for pages that share nothing with another
	// origin.
	ownOrigin bool
	// otlp means that failures are a google.rpc.Status.
	otlp bool
	// mcp means that a 401 points to the OAuth metadata.
	mcp bool
}

const (
	get  = fasthttp.MethodGet
	post = fasthttp.MethodPost
)

func (e *Edge) newRoutes() map[string]*route {
	routes := map[string]*route{
		"/mcp":            {methods: map[string]handler{post: e.postMCP, get: e.getMCP, fasthttp.MethodDelete: e.deleteMCP}},
		"/mcp/sse":        {methods: map[string]handler{get: e.connectSSE}},
		"/mcp/messages":   {methods: map[string]handler{post: e.postSSEMessage}},
		"/mcp/ws":         {methods: map[string]handler{get: e.connectWebSocket}},
		"/mcp/health":     {methods: map[string]handler{get: e.serveKeyCheck}},
		"/v1/traces":      e.ingestRoute(e.ingestSignal(otlp.Traces), true, fasthttp.StatusOK),
		"/v1/logs":        e.ingestRoute(e.ingestSignal(otlp.Logs), true, fasthttp.StatusOK),
		"/v1/metrics":     e.ingestRoute(rejectMetrics, true, fasthttp.StatusOK),
		"/v1/trace":       e.ingestRoute(e.ingestNested, false, fasthttp.StatusOK),
		"/v1/evaluations": e.ingestRoute(e.ingestEvaluation, false, fasthttp.StatusCreated),
		export.ListPath:   e.exportRoute(dispatch.OpListExport, jsonType),
		export.PagePath:   e.exportRoute(dispatch.OpReadExport, "application/octet-stream"),
		"/healthz":        {methods: map[string]handler{get: serveHealth, fasthttp.MethodHead: serveHealth}},
		"/readyz":         {methods: map[string]handler{get: e.serveReady, fasthttp.MethodHead: e.serveReady}},
	}
	for path, r := range routes {
		r.mcp = strings.HasPrefix(path, "/mcp")
	}
	for path := range e.grpcMethods {
		routes[path] = &route{methods: map[string]handler{post: e.handleGRPCOverHTTP1}}
	}
	return routes
}

var unknownRoute = &route{fallback: func(*fasthttp.RequestCtx) error { return fault.NotFoundf("Not found") }}

// route returns the route for a path, ignoring a trailing slash.
func (e *Edge) route(path []byte) *route {
	if r := e.routes[string(bytes.TrimSuffix(path, []byte("/")))]; r != nil {
		return r
	}
	switch first, _, _ := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/")); string(first) {
	case "admin", "debug", "metrics":
		return e.admin
	case "console", "":
		return e.console
	case "oauth", ".well-known":
		return e.oauth
	}
	return unknownRoute
}

// serve checks a request's origin and calls the handler for its method. A panic becomes an
// error.
func (e *Edge) serve(c *fasthttp.RequestCtx, r *route) (err error) {
	defer fault.RecoverTo(&err)
	if origin := header(c, "Origin"); origin != "" && !r.ownOrigin {
		if !r.anyOrigin && !e.Origins.allow(origin) {
			return errOrigin
		}
		setCORSHeaders(c, origin)
		if c.IsOptions() {
			answerPreflight(c)
			return nil
		}
	}
	if handle := r.methods[string(c.Method())]; handle != nil {
		return handle(c)
	}
	if r.fallback != nil {
		return r.fallback(c)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(r.methods)), ", ")
	c.Response.Header.Set("Allow", allowed)
	return httperror.New(fasthttp.StatusMethodNotAllowed, "This path takes "+allowed)
}

func serveHealth(c *fasthttp.RequestCtx) error {
	c.SuccessString(jsonType, `{"status":"ok"}`)
	return nil
}

var errNotReady = &httperror.Error{Status: fasthttp.StatusServiceUnavailable, Message: "Not ready", RetryAfter: 1}

func (e *Edge) serveReady(c *fasthttp.RequestCtx) error {
	if e.draining.Load() || e.Ready != nil && !e.Ready() {
		return errNotReady
	}
	return serveHealth(c)
}

// serveKeyCheck serves GET /mcp/health, which succeeds if the key may use MCP.
func (e *Edge) serveKeyCheck(c *fasthttp.RequestCtx) error {
	if _, _, err := e.authenticate(c, auth.ForMCP); err != nil {
		return err
	}
	return serveHealth(c)
}
