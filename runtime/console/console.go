// Package console is the web console. Its pages are rendered on the server from the results of
// the tools and the admin API, so it shows nothing that they would not. It imports runtime's
// auth, dispatch, httperror, admin, oauth and sso packages, and the layers below runtime.
package console

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/gorilla/securecookie"

	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/oauth"
	"github.com/callboard/callboard/runtime/sso"
)

// Config holds the console's dependencies and settings.
type Config struct {
	Core       dispatch.Handler
	Admin      admin.Service
	AdminToken string
	// OAuth is nil if the server does not know its own address, and SSO unless it has a provider.
	OAuth *oauth.Server
	SSO   *sso.Provider
	// IsToolDisabled reports whether --tools withholds a tool from a member, or from a project's key.
	IsToolDisabled func(tool string, isMember bool) bool
	// PublicURL is where browsers reach the server, if the operator has said.
	PublicURL   string
	TLS         bool
	CallTimeout time.Duration
	Log         *slog.Logger
}

// console is the state that all requests share.
type console struct {
	Config
	cookies *securecookie.SecureCookie
	pages   templateCache
}

//go:embed static
var static embed.FS

// contentSecurityPolicy lets a page use this server's own files and nothing else. Nothing is
// inline, so injected markup would not run even if it got past the templates' escaping.
const contentSecurityPolicy = sourcePolicy + "; form-action 'self'"

const sourcePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"frame-ancestors 'none'; base-uri 'none'"

// New returns the handler of / and of every path under /console.
func New(config Config) (http.Handler, error) {
	c := &console{Config: config, cookies: newCookieCodec(config.AdminToken)}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	mux.Handle("GET /console/static/{file}", http.StripPrefix("/console", http.FileServerFS(static)))
	for path, page := range routes {
		serve := func(w http.ResponseWriter, request *http.Request) { c.serve(w, request, page) }
		mux.HandleFunc("GET "+path, serve)
		mux.HandleFunc("POST "+path, serve)
	}
	protection := http.NewCrossOriginProtection()
	if config.PublicURL != "" {
		if err := protection.AddTrustedOrigin(config.PublicURL); err != nil {
			return nil, err
		}
	}
	protected := protection.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		protected.ServeHTTP(w, request)
	}), nil
}

// serve authorizes a request, shows its page or applies its form, and renders any error.
func (c *console) serve(w http.ResponseWriter, request *http.Request, page route) {
	ctx, cancel := context.WithTimeout(request.Context(), c.CallTimeout)
	defer cancel()
	w.Header().Set("Cache-Control", "no-store")
	r := &pageRequest{console: c, w: w, Request: request.WithContext(ctx), Section: page.section, Data: object{}}
	err := r.authorize(page.access)
	switch {
	case err != nil:
	case r.Method == http.MethodPost:
		err = r.submit(page)
	default:
		err = page.show(r)
	}
	if err != nil {
		r.renderError(err)
	}
}
