package admin

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/httperror"
)

// router picks a handler by path and method, and encodes its result.
type router struct {
	routes []route
	// fallback serves the paths that have no route.
	fallback func(context.Context, Request) (Response, error)
	log      *slog.Logger
}

// route is a path pattern, split at its slashes, and its handlers. The segment {id} matches any value.
type route struct {
	pattern  []string
	handlers methods
}

// methods are the handlers of one path. Each returns the body of its response.
type methods map[string]func(context.Context, *routedRequest) (any, error)

// routedRequest is a Request with its caller, and the value of its route's {id} segment.
type routedRequest struct {
	Request
	caller caller
	id     string
}

// action is the body of a POST that creates nothing, and so is answered with 200.
type action struct{ result any }

var successStatus = map[string]int{
	http.MethodGet: http.StatusOK, http.MethodPatch: http.StatusOK,
	http.MethodPost: http.StatusCreated, http.MethodDelete: http.StatusNoContent,
}

func (r *router) route(pattern string, handlers methods) {
	r.routes = append(r.routes, route{strings.Split(pattern, "/"), handlers})
}

// do serves the request of a caller who has been authenticated.
func (r *router) do(ctx context.Context, by caller, request Request) Response {
	response, err := r.serve(ctx, by, request)
	if err != nil {
		return errorResponse(err, r.log)
	}
	return response
}

func (r *router) serve(ctx context.Context, by caller, request Request) (Response, error) {
	segments := strings.Split(request.Path, "/")
	for _, route := range r.routes {
		if id, ok := route.match(segments); ok {
			return route.serve(ctx, &routedRequest{request, by, id})
		}
	}
	return r.fallback(ctx, request)
}

// match reports whether a path's escaped segments fit the pattern, and returns its {id}.
func (r route) match(segments []string) (id string, ok bool) {
	if len(segments) != len(r.pattern) {
		return "", false
	}
	for i, want := range r.pattern {
		segment, err := url.PathUnescape(segments[i])
		if want == "{id}" && segment != "" {
			id = segment
		} else if err != nil || segment != want {
			return "", false
		}
	}
	return id, true
}

func (r route) serve(ctx context.Context, request *routedRequest) (response Response, err error) {
	handle, ok := r.handlers[request.Method]
	if !ok {
		response = Response{Status: http.StatusMethodNotAllowed, Allow: strings.Join(slices.Sorted(maps.Keys(r.handlers)), ", ")}
		response.Body, err = wire.Marshal(errorBody{Error: "This path takes " + response.Allow + "."})
		return response, err
	}
	body, err := handle(ctx, request)
	response.Status = successStatus[request.Method]
	if done, ok := body.(action); ok {
		response.Status, body = http.StatusOK, done.result
	}
	if err == nil && response.Status != http.StatusNoContent {
		response.Body, err = wire.Marshal(body)
	}
	return response, err
}

// errorBody is the JSON form of a failure.
type errorBody struct {
	Error      string `json:"error"`
	RetryAfter int    `json:"retryAfterSeconds,omitzero"`
}

// errorResponse returns the public form of an error, and logs the cause of an internal one.
func errorResponse(err error, log *slog.Logger) Response {
	refusal, ok := errors.AsType[*httperror.Error](err)
	if !ok {
		public := fault.Public(err)
		if public.Code == fault.Internal {
			log.Error("admin request failed", "error", err)
		}
		refusal = &httperror.Error{Message: public.Message}
		refusal.Status, refusal.RetryAfter = public.HTTPStatus()
	}
	body, _ := wire.Marshal(errorBody{refusal.Message, refusal.RetryAfter}) // A string and a number always encode.
	return Response{Status: refusal.Status, Body: body, RetryAfter: refusal.RetryAfter}
}
