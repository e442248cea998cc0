package edge

import (
	"bytes"
	"context"
	"net/http"
	"net/http/pprof"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/httperror"
)

var errAdminToken = httperror.New(fasthttp.StatusUnauthorized, "Admin token required")

// newAdminRoute returns the route for the paths that need the admin token: the admin API,
// backups, metrics and pprof. The admin API also takes a personal key.
func (e *Edge) newAdminRoute() *route {
	mux := http.NewServeMux()
	mux.Handle("/", e.Admin)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)

	return &route{fallback: func(c *fasthttp.RequestCtx) error {
		secret, path := authorization(c, "Bearer"), string(c.Path())
		switch isOperator := auth.IsAdminToken(secret, e.AdminToken); {
		case isOperator && path == backupPath:
			return e.sendBackup(c)
		case isOperator:
			return e.serveNetHTTP(c, mux, adminTenant)
		}
		key, wellFormed := directory.DigestOf([]byte(secret))
		if !wellFormed || !strings.HasPrefix(path, "/admin/") || path == backupPath {
			return errAdminToken
		}
		return e.serveNetHTTP(c, e.AdminAs(key), consoleTenant)
	}}
}

var errNoOAuth = fault.NotFoundf("This server offers OAuth only if it is started with --public-url. Connect with a key instead.")

// serveOAuth serves the OAuth endpoints. They use no cookie, so any origin may call them.
func (e *Edge) serveOAuth(c *fasthttp.RequestCtx) error {
	if e.OAuth == nil {
		return errNoOAuth
	}
	return e.serveNetHTTP(c, e.OAuth, consoleTenant)
}

// These are the memoryPool tenants of requests that belong to no organization. One to the
// console or to OAuth, or with a personal key, is read before its sender is known, so it must not
// draw on anyone else's share.
const (
	adminTenant ident.Slot = ident.Slots + iota
	consoleTenant
)

// serveNetHTTP serves a request with a net/http handler. The body may be at most adminLimit,
// and counts against the tenant's memory.
func (e *Edge) serveNetHTTP(c *fasthttp.RequestCtx, handler http.Handler, tenant ident.Slot) error {
	memory := reservation{pool: e.messagePool, tenant: tenant}
	defer memory.release()
	body, err := readBody(c, &memory, adminLimit)
	if err != nil {
		return err
	}
	request, err := newNetHTTPRequest(e.ctx, c, body)
	if err != nil {
		return err
	}
	handler.ServeHTTP(newNetHTTPWriter(c), request)
	return nil
}

// newNetHTTPRequest copies a request for net/http code. Unlike fasthttpadaptor's, its strings may be kept.
func newNetHTTPRequest(ctx context.Context, c *fasthttp.RequestCtx, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, string(c.Method()), string(c.URI().RequestURI()), bytes.NewReader(body))
	if err != nil {
		return nil, fault.Invalid("The request's method or URL is not valid.")
	}
	request.Host, request.RemoteAddr = string(c.Host()), c.RemoteAddr().String()
	for name, value := range c.Request.Header.All() {
		request.Header.Add(string(name), string(value))
	}
	return request, nil
}

// netHTTPWriter is an [http.ResponseWriter] that writes to a fasthttp response.
type netHTTPWriter struct {
	c       *fasthttp.RequestCtx
	header  http.Header
	started bool
}

func newNetHTTPWriter(c *fasthttp.RequestCtx) *netHTTPWriter {
	return &netHTTPWriter{c: c, header: http.Header{}}
}

func (w *netHTTPWriter) Header() http.Header { return w.header }

func (w *netHTTPWriter) WriteHeader(status int) {
	if w.started {
		return
	}
	w.started = true
	w.c.SetStatusCode(status)
	for name, values := range w.header {
		for _, value := range values {
			w.c.Response.Header.Add(name, value)
		}
	}
}

func (w *netHTTPWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.c.Write(p)
}
