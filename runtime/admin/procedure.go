package admin

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/dispatch"
)

// Procedure is an operation that the console or the OAuth server runs on the node that has the
// data. It travels as a Request, and has no path, so HTTP cannot reach it.
type Procedure[In, Out any] struct{ name, method string }

// procedures has the function of each Procedure, by name.
var procedures = map[string]func(ctx context.Context, c *Config, by caller, body []byte) (any, error){}

// define declares a procedure. Its method is GET if it may safely be repeated, and otherwise POST.
func define[In, Out any](name, method string, serve func(context.Context, *Config, caller, In) (Out, error)) Procedure[In, Out] {
	procedures[name] = func(ctx context.Context, c *Config, by caller, body []byte) (any, error) {
		var in In
		if err := wire.Unmarshal(body, &in); err != nil {
			return nil, err
		}
		return serve(ctx, c, by, in)
	}
	return Procedure[In, Out]{name, method}
}

// Call runs the procedure as the operator, on the owner of a slot. A failure is a *httperror.Error.
func (p Procedure[In, Out]) Call(ctx context.Context, service Service, slot ident.Slot, in In) (Out, error) {
	return p.send(ctx, service, Request{Slot: slot}, in)
}

// CallAs runs the procedure as a bearer, as Call does otherwise.
func (p Procedure[In, Out]) CallAs(ctx context.Context, service Service, bearer Bearer, in In) (Out, error) {
	return p.send(ctx, service, Request{Bearer: &bearer}, in)
}

func (p Procedure[In, Out]) send(ctx context.Context, service Service, request Request, in In) (out Out, err error) {
	request.Procedure, request.Method = p.name, p.method
	request.Body, err = wire.Marshal(in)
	if err != nil {
		return out, err
	}
	err = service.Do(ctx, request).Decode(&out)
	return out, err
}

// callProcedure serves the request of a Procedure.
func (s *shardService) callProcedure(ctx context.Context, by caller, request Request) Response {
	serve, known := procedures[request.Procedure]
	if !known {
		return errorResponse(dispatch.ErrUnknownOp, s.Log)
	}
	out, err := serve(ctx, &s.Config, by, request.Body)
	response := Response{Status: http.StatusOK}
	if err == nil {
		response.Body, err = wire.Marshal(out)
	}
	if err != nil {
		return errorResponse(err, s.Log)
	}
	return response
}
