// Package httperror is the error that the server answers with an HTTP status and a plain
// JSON body. It imports only actors/budget and protocol.
package httperror

import (
	"github.com/callboard/callboard/actors/budget"
	"github.com/callboard/callboard/protocol/fault"
)

// Error is a refusal that is answered in plain JSON, not JSON-RPC. It marshals as the
// body of that answer. It may be shared, so it must not be changed.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	Code    string `json:"code,omitzero"`
	Scope   string `json:"scope,omitzero"`
	// RetryAfter, in seconds, is set on every 429 and 503.
	RetryAfter int          `json:"retryAfterSeconds,omitzero"`
	Quota      budget.Quota `json:"-"`
	// Reason is that of the fault.Error, if the refusal was made from one.
	Reason fault.Reason `json:"-"`
}

// New returns a refusal that has only a status and a message.
func New(status int, message string) *Error { return &Error{Status: status, Message: message} }

func (e *Error) Error() string { return e.Message }
