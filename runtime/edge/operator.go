package edge

import (
	"bytes"
	"context"
	"net/http"
	"net/http/pprof"

	"github.com/valyala/fasthttp"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/httperror"
)

var errAdminToken = httperror.New(fasthttp.StatusUnauthorized, "Admin token required")

// newOperatorRoute serves the paths that need the admin token.
func (e *Edge) newOperatorRoute() *route {
	mux := http.NewServeMux()
	mux.Handle("/", e.Admin)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)

	return &route{otherwise: func(c *fasthttp.RequestCtx) error {
		if !auth.IsAdminToken(authorization(c, "Bearer"), e.AdminToken) {
			return errAdminToken
		}
		if string(c.Path()) == backupPath {
			return e.sendBackup(c)
		}
		return e.serveStandard(c, mux, operatorTenant)
	}}
}

// The tenants of bodies that belong to no organization. A console's is read before
// its sender is known, so it must not draw on anyone else's share.
const (
	operatorTenant ident.Slot = ident.Slots + iota
	consoleTenant
)

// serveStandard lets a net/http handler answer a request whose body is small.
func (e *Edge) serveStandard(c *fasthttp.RequestCtx, handler http.Handler, tenant ident.Slot) error {
	memory := lease{pool: e.messages, tenant: tenant}
	defer memory.release()
	body, err := readBody(c, &memory, adminLimit)
	if err != nil {
		return err
	}
	request, err := standardRequest(e.life, c, body)
	if err != nil {
		return err
	}
	handler.ServeHTTP(newStandardWriter(c), request)
	return nil
}

// standardRequest copies a request for net/http code. Unlike fasthttpadaptor's, its strings may be kept.
func standardRequest(ctx context.Context, c *fasthttp.RequestCtx, body []byte) (*http.Request, error) {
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

// A standardWriter lets net/http code fill in the response.
type standardWriter struct {
	c       *fasthttp.RequestCtx
	header  http.Header
	started bool
}

func newStandardWriter(c *fasthttp.RequestCtx) *standardWriter {
	return &standardWriter{c: c, header: http.Header{}}
}

func (w *standardWriter) Header() http.Header { return w.header }

func (w *standardWriter) WriteHeader(status int) {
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

func (w *standardWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.c.Write(p)
}
