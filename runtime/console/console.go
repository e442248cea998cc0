// Package console is the web console. Its pages are rendered on the server from the results of
// the tools and the admin API, so it shows nothing that they would not. It imports runtime's
// auth, dispatch, httperror and admin packages, and the layers below runtime.
package console

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/dispatch"
)

// Config holds the console's dependencies and settings.
type Config struct {
	Core dispatch.Handler
	// Admin serves the admin API, with no check of its own.
	Admin      admin.Service
	AdminToken string
	// IsToolDisabled reports whether --tools hides a tool from a user who signed in with a
	// project key.
	IsToolDisabled func(tool string) bool
	// PublicURL is where browsers reach the server, if the operator has said.
	PublicURL   string
	TLS         bool
	CallTimeout time.Duration
	Log         *slog.Logger
}

// console is the state that all requests share.
type console struct {
	Config
	cookies *cookieCodec
	pages   templateCache
}

//go:embed static
var static embed.FS

// contentSecurityPolicy lets a page use this server's own files and nothing else. Nothing is
// inline, so injected markup would not run even if it got past the templates' escaping.
const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// New returns the handler of / and of every path under /console.
func New(config Config) (http.Handler, error) {
	c := &console{Config: config, cookies: newCookieCodec(config.AdminToken)}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	mux.Handle("GET /console/static/{file}", http.StripPrefix("/console", http.FileServerFS(static)))
	const project = "/console/p/{project}"
	for pattern, route := range map[string]route{
		"GET /console/login":   {anyone, showLogin},
		"POST /console/login":  {anyone, signIn},
		"POST /console/logout": {anyone, signOut},

		"GET /console/{$}":           {signedIn, redirectHome},
		"GET /console/projects":      {adminOnly, showProjects},
		"POST /console/projects":     {adminOnly, createProject},
		"GET /console/runtime":       {adminOnly, showRuntime},
		"GET " + project + "/{$}":    {signedIn, showOverview},
		"GET " + project + "/traces": {signedIn, showTraces},

		"GET " + project + "/traces/{id}":         {signedIn, showTrace},
		"GET " + project + "/detections":          {signedIn, showDetections},
		"GET " + project + "/detections/{id}":     {signedIn, showDetection},
		"GET " + project + "/incidents":           {signedIn, showIncidents},
		"GET " + project + "/incidents/{id}":      {signedIn, showIncident},
		"GET " + project + "/fixes":               {signedIn, showBoard},
		"GET " + project + "/fixes/{id}":          {signedIn, showFix},
		"POST " + project + "/fixes/{id}":         {signedIn, changeFix},
		"GET " + project + "/settings":            {signedIn, showSettings},
		"GET " + project + "/settings/{subject}":  {signedIn, showSettings},
		"POST " + project + "/settings/{subject}": {adminOnly, changeSettings},
		"/console/": {signedIn, func(*pageRequest) error { return fault.NotFoundf("There is no such page.") }},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) { c.serve(w, request, route) })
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

// accessLevel says who may use a route. A project's pages are also closed to another project's
// key.
type accessLevel int

const (
	anyone accessLevel = iota
	signedIn
	adminOnly
)

type route struct {
	access accessLevel
	handle func(*pageRequest) error
}

// serve authorizes a request, runs the route's handler and renders any error.
func (c *console) serve(w http.ResponseWriter, request *http.Request, route route) {
	ctx, cancel := context.WithTimeout(request.Context(), c.CallTimeout)
	defer cancel()
	w.Header().Set("Cache-Control", "no-store")
	r := &pageRequest{console: c, w: w, Request: request.WithContext(ctx), Data: object{}}
	err := r.authorize(route.access)
	if err == nil {
		err = route.handle(r)
	}
	if err != nil {
		r.renderError(err)
	}
}
