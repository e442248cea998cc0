package client

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// Every id has ten digits, so that a new one is written over the old in place.
const (
	firstID    = 1_000_000_000
	idDigits   = 10
	beforeID   = `{"jsonrpc":"2.0","id":`
	metaPrefix = "io.modelcontextprotocol/"
)

// ErrMalformedReply marks a reply that arrived whole and is no answer to its request.
var ErrMalformedReply = errors.New("the reply is garbled")

// An RPCError is a JSON-RPC reply with no result.
type RPCError struct {
	Code  int
	Reply string
}

func (e *RPCError) Error() string { return fmt.Sprintf("the request failed: %.300s", e.Reply) }

// Params are the parameters of a request, or the arguments of a tool.
type Params map[string]any

// A Check returns an error if a request's result is wrong. It must depend on the result alone, since
// it is skipped for a reply that is identical to the last one that passed.
type Check func(result gjson.Result) error

// A Request is encoded once and may be sent many times, each with a new id.
// Every reply is checked: it is parsed, unless it equals the last good reply
// byte for byte once the new id is put in.
type Request struct {
	body           []byte
	routingHeaders string // The headers that the stateless revision asks for.
	check          Check

	lastGoodReply []byte
	lastGoodID    []byte // The part of good that is its id.
}

func newRequest(method string, params Params, check Check) (*Request, error) {
	encoded, err := wire.Marshal(params)
	if err != nil {
		return nil, err
	}
	body := fmt.Appendf(nil, `%s%d,"method":%s,"params":%s}`, beforeID, firstID, wire.AppendString(nil, method), encoded)
	return &Request{body: body, check: check}, nil
}

// newStatelessRequest encodes a request with the _meta fields and headers that the stateless revision
// requires.
func newStatelessRequest(method string, params Params, check Check) (*Request, error) {
	described := Params{"_meta": Params{
		metaPrefix + "protocolVersion":    statelessRevision,
		metaPrefix + "clientCapabilities": Params{},
		metaPrefix + "clientInfo":         clientInfo,
	}}
	maps.Copy(described, params)
	request, err := newRequest(method, described, check)
	if err != nil {
		return nil, err
	}
	request.routingHeaders = "Mcp-Method: " + method + "\r\n"
	if name, named := params["name"].(string); named {
		request.routingHeaders += "Mcp-Name: " + name + "\r\n"
	}
	return request, nil
}

func (r *Request) id() []byte { return r.body[len(beforeID):][:idDigits] }

// setID overwrites the request's id in place.
func (r *Request) setID(sequence int64) { strconv.AppendInt(r.id()[:0], firstID+sequence, 10) }

// verify fails unless the reply answers this request with a result that passes its check.
func (r *Request) verify(reply []byte) error {
	copy(r.lastGoodID, r.id())
	if r.lastGoodReply != nil && bytes.Equal(reply, r.lastGoodReply) {
		return nil
	}
	if !gjson.ValidBytes(reply) {
		return fmt.Errorf("%w: it is not JSON: %.300q", ErrMalformedReply, reply)
	}
	message := gjson.ParseBytes(reply)
	id, result := gjson.GetBytes(reply, "id"), message.Get("result")
	if message.Get("jsonrpc").Str != "2.0" || id.Raw != string(r.id()) {
		return fmt.Errorf("%w: it does not answer request %s: %.300s", ErrMalformedReply, r.id(), reply)
	}
	if !result.IsObject() || message.Get("error").Exists() {
		return &RPCError{Code: int(message.Get("error.code").Int()), Reply: message.Raw}
	}
	if err := r.check(result); err != nil {
		return fmt.Errorf("%w: %.300s", err, reply)
	}
	r.lastGoodReply = append(r.lastGoodReply[:0], reply...)
	r.lastGoodID = r.lastGoodReply[id.Index:][:idDigits]
	return nil
}

// AnyResult accepts every result.
func AnyResult(gjson.Result) error { return nil }

// ToolResult returns a Check that accepts a successful tool call whose one block of JSON text passes
// check.
func ToolResult(check Check) Check {
	return func(result gjson.Result) error {
		blocks := result.Get("content").Array()
		switch {
		case result.Get("isError").Bool():
			return errors.New("the tool failed")
		case len(blocks) != 1 || !gjson.Valid(blocks[0].Get("text").Str):
			return errors.New("the result is not one block of JSON text")
		}
		return check(gjson.Parse(blocks[0].Get("text").Str))
	}
}

// Field returns a Check that accepts a result with the given text at a gjson path.
func Field(path, want string) Check {
	return func(result gjson.Result) error {
		if got := result.Get(path).String(); got != want {
			return fmt.Errorf("%s is %q, not %q", path, got, want)
		}
		return nil
	}
}
