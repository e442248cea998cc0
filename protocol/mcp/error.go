package mcp

import (
	"fmt"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

// The codes of JSON-RPC errors.
const (
	ParseError          = -32700
	InvalidRequest      = -32600
	MethodNotFound      = -32601
	InvalidParams       = -32602
	Refused             = -32000
	HeaderMismatch      = -32020
	UnsupportedRevision = -32022
	RequestCancelled    = -32800
)

// Error is a JSON-RPC error. A tool that fails is answered with a result instead:
// see Dialect.AppendFailure.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitzero"`
}

// negotiation is the data of an UnsupportedRevision error.
type negotiation struct {
	Supported []Revision `json:"supported"`
	Requested string     `json:"requested"`
}

// Errorf returns an error with the given code.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported returns the error for an unknown protocol revision, which lists the
// revisions that the client may ask for instead.
func Unsupported(requested string) *Error {
	err := Errorf(UnsupportedRevision, "Unsupported protocol version %.40q.", requested)
	err.Data = &negotiation{Supported: Revisions, Requested: requested}
	return err
}

// Refusal returns a JSON-RPC error that carries an HTTP status, for a reply that has no
// status of its own, as in a batch or on a WebSocket. retryAfter is in seconds, and zero
// unless waiting may help.
func Refusal(status int, message string, retryAfter int) *Error {
	return &Error{Code: Refused, Message: message, Data: struct {
		Status     int `json:"status"`
		RetryAfter int `json:"retryAfterSeconds,omitzero"`
	}{status, retryAfter}}
}

func (e *Error) Error() string { return e.Message }

// AppendError appends the reply to a request that failed.
func AppendError(dst []byte, id ID, err *Error) []byte {
	if id == "" {
		id = "null"
	}
	dst = append(appendID(dst, id), `,"error":`...)
	return append(append(dst, encode(err)...), '}')
}

// encodeToolError returns the text of a tool result that has isError set.
func encodeToolError(err *fault.Error) []byte {
	var limit fault.Reason
	if err.Code == fault.RateLimited { // Other reasons are not for callers.
		limit = err.Reason
	}
	return encode(struct {
		Message    string       `json:"error"`
		Code       fault.Code   `json:"errorCode"`
		Limit      fault.Reason `json:"code,omitzero"`
		RetryAfter int          `json:"retryAfterSeconds,omitzero"`
	}{err.Message, err.Code, limit, err.RetrySeconds()})
}

// encode marshals one of this package's own types, which hold only strings and numbers
// and so cannot fail.
func encode(value any) []byte {
	text, _ := wire.Marshal(value)
	return text
}
