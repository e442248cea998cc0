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

// Error is a JSON-RPC error. A tool that fails gives a Failure instead.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitzero"`
}

type negotiation struct {
	Supported []Revision `json:"supported"`
	Requested string     `json:"requested"`
}

// Errorf returns an error with the given code.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported tells a client which revisions it may ask for instead.
func Unsupported(requested string) *Error {
	err := Errorf(UnsupportedRevision, "Unsupported protocol version %.40q.", requested)
	err.Data = &negotiation{Supported: Revisions, Requested: requested}
	return err
}

// Refusal stands in for an HTTP status where there is none to send. retryAfter is
// in seconds, and zero unless waiting may help.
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

// Failure is the text of a tool result that has isError set.
type Failure struct {
	Message    string     `json:"error"`
	Class      fault.Code `json:"errorCode"`
	Code       string     `json:"code,omitzero"`
	RetryAfter int        `json:"retryAfterSeconds,omitzero"`
}

// FailureOf gives the public form of a tool's error.
func FailureOf(err error) *Failure {
	public := fault.Public(err)
	return &Failure{Message: public.Message, Class: public.Code, RetryAfter: public.RetrySeconds()}
}

// encode is for this package's own types, which hold only strings and numbers
// and so cannot fail.
func encode(value any) []byte {
	text, _ := wire.Marshal(value)
	return text
}
