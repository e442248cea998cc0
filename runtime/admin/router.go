package admin

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

// router is a Service that picks a handler by path and method, and encodes its result.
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

// routedRequest is a Request with the value of its route's {id} segment.
type routedRequest struct {
	Request
	id string
}

var successStatus = map[string]int{
	http.MethodGet: http.StatusOK, http.MethodPatch: http.StatusOK,
	http.MethodPost: http.StatusCreated, http.MethodDelete: http.StatusNoContent,
}

func (r *router) route(pattern string, handlers methods) {
	r.routes = append(r.routes, route{strings.Split(pattern, "/"), handlers})
}

// Do implements Service.
func (r *router) Do(ctx context.Context, request Request) Response {
	response, err := r.serve(ctx, request)
	if err != nil {
		return errorResponse(err, r.log)
	}
	return response
}

func (r *router) serve(ctx context.Context, request Request) (Response, error) {
	segments := strings.Split(request.Path, "/")
	for _, route := range r.routes {
		if id, ok := route.match(segments); ok {
			return route.serve(ctx, &routedRequest{request, id})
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
	public := fault.Public(err)
	if public.Code == fault.Internal {
		log.Error("admin request failed", "error", err)
	}
	status, retryAfter := public.HTTPStatus()
	body, _ := wire.Marshal(errorBody{public.Message, retryAfter}) // A string and a number always encode.
	return Response{Status: status, Body: body, RetryAfter: retryAfter}
}
