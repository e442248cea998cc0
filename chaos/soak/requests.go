package soak

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	jsonHeader    = "Content-Type: application/json"
	cancelledCode = -32800
	// refusedCode stands for a 503 or a 404 on a WebSocket, which has no statuses.
	refusedCode = -32000
)

var (
	sessionTransports = []client.Transport{client.OpenStreamable, client.OpenSSE, client.OpenWebSocket}
	transports        = append([]client.Transport{client.OpenStateless}, sessionTransports...)
)

// A reply is a call that has been recorded.
type reply struct{ checks.Call }

// get returns the value at a gjson path of the reply's body.
func (r reply) get(path string) gjson.Result { return gjson.Get(r.Reply, path) }

// A toolError is a tool's failure, as JSON.
type toolError string

func (e toolError) Error() string { return string(e) }

// observe times a request, and records how it ended.
func (r *run) observe(call checks.Call, request func() (body string, err error)) reply {
	from := r.now()
	body, err := request()
	call.Interval = r.since(from)
	call.Outcome, call.Reply = classify(body, err)
	r.record(call)
	return reply{call}
}

// classify converts the result of a request to its outcome, and the text to keep as evidence.
func classify(body string, err error) (checks.Outcome, string) {
	if failure, ok := errors.AsType[toolError](err); ok {
		return checks.Outcome(gjson.Get(string(failure), "errorCode").Str), string(failure)
	}
	if refusal, ok := errors.AsType[*client.StatusError](err); ok {
		return checks.HTTP(refusal.Status), refusal.Body
	}
	failure, failed := errors.AsType[*client.RPCError](err)
	switch {
	case err == nil:
		return checks.OK, body
	case failed && failure.Code == cancelledCode:
		return checks.Cancelled, failure.Reply
	case failed && failure.Code == refusedCode && !strings.Contains(strings.ToLower(failure.Reply), "internal"):
		return checks.NoReply, failure.Reply
	case failed || errors.Is(err, client.ErrMalformedReply):
		return checks.Malformed, err.Error()
	}
	return checks.NoReply, err.Error()
}

// A tenant is the identity that a request is sent with: a project, or the administrator.
type tenant struct {
	id, org, key string
	// marker is in everything that a project stores.
	marker string
}

// admin returns the tenant that holds the admin token.
func (r *run) admin() tenant { return tenant{key: r.deployment.adminToken} }

func (r *run) endpoint(t tenant) client.Endpoint {
	return client.Endpoint{Addr: r.deployment.nextAddr(), Key: t.key}
}

// fetch makes one request on a connection of its own.
func fetch(endpoint client.Endpoint, route string, body []byte, headers ...string) (string, error) {
	conn, err := endpoint.Dial()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	answer, err := conn.Do(route, body, headers...)
	return string(answer), err
}

// send makes a plain HTTP request, with a JSON body unless that is nil.
func (r *run) send(t tenant, route string, body client.Params) reply {
	return r.sendTo(r.endpoint(t), t, route, body)
}

// sendTo makes a plain HTTP request to one particular endpoint.
func (r *run) sendTo(endpoint client.Endpoint, t tenant, route string, body client.Params) reply {
	return r.observe(checks.Call{Name: route, Tenant: t.marker}, func() (string, error) {
		if body == nil {
			return fetch(endpoint, route, nil)
		}
		encoded, err := wire.Marshal(body)
		if err != nil {
			return "", err
		}
		return fetch(endpoint, route, encoded, jsonHeader)
	})
}
