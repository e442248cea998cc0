package edge

import (
	"cmp"
	"errors"
	"net"
	"net/http"

	"github.com/valyala/fasthttp"
	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/httperror"
)

// recordError converts an error to the form that a client may see, and reports it to
// OnRefused.
func (e *Edge) recordError(err error) *httperror.Error {
	httpErr := e.publicError(err)
	if e.OnRefused != nil {
		e.OnRefused(httpErr)
	}
	return httpErr
}

// publicError converts an error to the form that a client may see. It logs the cause of an
// internal error, which the client is not told.
func (e *Edge) publicError(err error) *httperror.Error {
	if httpErr, ok := errors.AsType[*httperror.Error](err); ok {
		return httpErr
	}
	public := fault.Public(err)
	if public.Code == fault.Internal {
		e.Log.Error("request failed", "error", err)
	}
	status, retryAfter := public.HTTPStatus()
	return &httperror.Error{Status: status, Message: public.Message, RetryAfter: retryAfter, Reason: public.Reason}
}

var rpcCodes = map[int]code.Code{
	http.StatusUnauthorized:          code.Code_UNAUTHENTICATED,
	http.StatusForbidden:             code.Code_PERMISSION_DENIED,
	http.StatusNotFound:              code.Code_NOT_FOUND,
	http.StatusConflict:              code.Code_FAILED_PRECONDITION,
	http.StatusRequestEntityTooLarge: code.Code_RESOURCE_EXHAUSTED,
	http.StatusUnsupportedMediaType:  code.Code_UNIMPLEMENTED, // As gRPC asks, for a compression.
	http.StatusTooManyRequests:       code.Code_RESOURCE_EXHAUSTED,
	http.StatusInsufficientStorage:   code.Code_RESOURCE_EXHAUSTED,
	http.StatusInternalServerError:   code.Code_INTERNAL,
	http.StatusNotImplemented:        code.Code_UNIMPLEMENTED,
	http.StatusServiceUnavailable:    code.Code_UNAVAILABLE,
}

// rpcCode returns the google.rpc.Code of an error, for OTLP over HTTP and gRPC alike.
func rpcCode(httpErr *httperror.Error) int {
	return int(cmp.Or(rpcCodes[httpErr.Status], code.Code_INVALID_ARGUMENT))
}

// writeError writes an error as the response, in the route's format. It is the one place where
// a handler's error becomes an HTTP response.
func (e *Edge) writeError(c *fasthttp.RequestCtx, r *route, err error) {
	httpErr := e.recordError(err)
	writeJSONError(c, httpErr)
	if r.mcp && httpErr.Status == http.StatusUnauthorized && e.Challenge != "" {
		c.Response.Header.SetCanonical([]byte("WWW-Authenticate"), []byte(e.Challenge))
	}
	if r.otlp {
		encoding, _ := encodingOf(c)
		c.Success(encoding.ContentType(), otlp.Status(rpcCode(httpErr), httpErr.Message, encoding))
	}
}

// writeJSONError writes an error's status, headers and JSON body.
func writeJSONError(c *fasthttp.RequestCtx, httpErr *httperror.Error) {
	body, _ := wire.Marshal(httpErr) // Strings and numbers cannot fail.
	c.Success(jsonType, body)
	c.SetStatusCode(httpErr.Status)
	setRateLimitHeaders(c, httpErr.Quota)
	if httpErr.RetryAfter > 0 {
		setIntHeader(c, "Retry-After", httpErr.RetryAfter)
	}
	if httpErr.Status == http.StatusUnauthorized {
		c.Response.Header.SetCanonical([]byte("WWW-Authenticate"), []byte("Bearer"))
	}
}

// handleMalformed answers what fasthttp could not read as a request.
func (e *Edge) handleMalformed(c *fasthttp.RequestCtx, err error) {
	httpErr := httperror.New(http.StatusBadRequest, "The request is not valid HTTP/1.1")
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		httpErr = httperror.New(http.StatusRequestHeaderFieldsTooLarge, "The headers are larger than the limit of 16 KiB")
	} else if isTimeout(err) {
		httpErr = httperror.New(http.StatusRequestTimeout, "The request arrived too slowly")
	}
	writeJSONError(c, e.recordError(httpErr))
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}
