package admin

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/httperror"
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
	// Bearer is nil for the operator.
	Bearer *Bearer `cbor:"5,keyasint,omitzero"`
	// IdempotencyKey, unless it is zero, makes a repeat of a POST return the first one's record,
	// without its secret.
	IdempotencyKey ident.ID `cbor:"6,keyasint,omitzero"`
	// Procedure takes the place of Path in a call of a [Procedure]. Without a Bearer, that is
	// served by the owner of Slot.
	Procedure string     `cbor:"7,keyasint,omitzero"`
	Slot      ident.Slot `cbor:"8,keyasint,omitzero"`
}

// Bearer is the [directory.Digest] of a personal key or of a sign-in.
type Bearer struct {
	Slot ident.Slot `cbor:"1,keyasint,omitzero"`
	Hash [32]byte   `cbor:"2,keyasint,omitzero"`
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

// Decode reads the response's body into a value, or returns its failure as a *httperror.Error.
func (r Response) Decode(into any) error {
	switch {
	case r.Status >= http.StatusBadRequest:
		return &httperror.Error{Status: r.Status, Message: gjson.GetBytes(r.Body, "error").Str, RetryAfter: r.RetryAfter}
	case len(r.Body) == 0:
		return nil
	}
	return wire.Unmarshal(r.Body, into)
}

// Handler serves a Service over HTTP, to a bearer, or to the operator if that is nil.
func Handler(service Service, bearer *Bearer, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The extra byte lets a route tell that the body is too large.
		body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
		if err != nil {
			errorResponse(invalidBody(), log).write(w)
			return
		}
		service.Do(r.Context(), Request{Method: r.Method, Path: r.URL.EscapedPath(), Query: r.URL.RawQuery, Body: body, Bearer: bearer}).write(w)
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
	if r.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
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
