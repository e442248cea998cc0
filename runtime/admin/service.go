package admin

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/callboard/callboard/protocol/fault"
)

// maxBodyBytes is the largest request body that the API accepts.
const maxBodyBytes = 1 << 20

// Service answers requests to the admin API. It is safe for concurrent use.
type Service interface {
	// Do serves one request. A failure is a Response with an error status.
	Do(context.Context, Request) Response
}

// Request is one call of the admin API. Its tags, and those of Response, number the
// fields for the nodes of a cluster.
type Request struct {
	Method string `cbor:"1,keyasint,omitzero"`
	// Path starts with /admin. It and Query are escaped as in a URL.
	Path  string `cbor:"2,keyasint,omitzero"`
	Query string `cbor:"3,keyasint,omitzero"`
	Body  []byte `cbor:"4,keyasint,omitzero"`
}

// Response is the answer to a Request.
type Response struct {
	// Status is an HTTP status.
	Status int `cbor:"1,keyasint,omitzero"`
	// Body is JSON, or empty with status 204.
	Body []byte `cbor:"2,keyasint,omitzero"`
	// Allow lists the path's methods, with status 405.
	Allow string `cbor:"3,keyasint,omitzero"`
	// RetryAfter is in seconds, and zero unless trying again can succeed.
	RetryAfter int `cbor:"4,keyasint,omitzero"`
}

// Handler serves a Service over HTTP.
func Handler(service Service, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The extra byte lets a route tell that the body is too large.
		body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
		if err != nil {
			errorResponse(invalidBody(), log).write(w)
			return
		}
		service.Do(r.Context(), Request{Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery, Body: body}).write(w)
	})
}

func invalidBody() *fault.Error {
	return fault.Invalid("The body must arrive whole, and be at most %d MiB.", maxBodyBytes>>20)
}

func (r Response) write(w http.ResponseWriter) {
	header := w.Header()
	if r.Allow != "" {
		header.Set("Allow", r.Allow)
	}
	if r.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(r.RetryAfter))
	}
	if len(r.Body) > 0 {
		header.Set("Content-Type", "application/json")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.Body) // A client that has gone needs no answer.
}
