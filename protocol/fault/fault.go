// Package fault classifies errors by what the caller should do next, and holds the
// message that is safe to show to that caller. Error.HTTPStatus maps a class to HTTP,
// and package mcp writes it as a tool error. It imports nothing of the project.
package fault

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Code is the class of a failure. A failed tool call reports it as errorCode.
type Code string

// The classes of failure.
const (
	InvalidArgument  Code = "invalid_argument"
	NotFound         Code = "not_found"
	Conflict         Code = "conflict"
	NotEnabled       Code = "not_enabled"
	PermissionDenied Code = "permission_denied"
	RateLimited      Code = "rate_limited"
	Timeout          Code = "timeout"
	Unavailable      Code = "unavailable"
	Internal         Code = "internal"
)

// Error is a failure whose message is safe to show to the caller. It is a plain
// value, so it may cross between nodes.
type Error struct {
	Code    Code
	Message string
	// Reason tells apart failures of one class that the wire or the metrics treat differently.
	Reason Reason
	// RetryAfter is zero unless trying again later can succeed.
	RetryAfter time.Duration
}

// Reason refines a Code. With RateLimited it is the code of the limit that was reached,
// such as MCP_TOO_MANY_IN_FLIGHT, which a failed tool call reports.
type Reason string

// Reasons that change the HTTP status of a refusal.
const (
	TooLarge    Reason = "too_large"    // 413
	StorageFull Reason = "storage_full" // 507
)

// Reasons that tell an operator why the server is unavailable.
const (
	DiskLow     Reason = "disk_low"
	IndexBehind Reason = "index_behind"
)

func (e *Error) Error() string { return e.Message }

// RetrySeconds rounds RetryAfter up to whole seconds.
func (e *Error) RetrySeconds() int {
	return int((e.RetryAfter + time.Second - 1) / time.Second)
}

// New returns an Error of the given class, with a message formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns an InvalidArgument error, whose message says what is wrong with the
// caller's input.
func Invalid(format string, args ...any) *Error { return New(InvalidArgument, format, args...) }

// NotFoundf returns a NotFound error, for something that the caller's project does not
// hold.
func NotFoundf(format string, args ...any) *Error { return New(NotFound, format, args...) }

// Retry returns an Unavailable error, for a request that may succeed if it is repeated
// after the given wait.
func Retry(after time.Duration, format string, args ...any) *Error {
	err := New(Unavailable, format, args...)
	err.RetryAfter = after
	return err
}

// Public returns the form of any error that may be shown to a caller. An error that does
// not wrap an *Error or a context's error becomes Internal and its text is withheld, so
// log the original.
func Public(err error) *Error {
	if public, ok := errors.AsType[*Error](err); ok {
		return public
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "The call ran out of time and was cancelled. If it was a write, it may have been applied: check before repeating it.")
	case errors.Is(err, context.Canceled):
		return Retry(time.Second, "The call was cancelled. If it was a write, it may have been applied.")
	}
	return New(Internal, "Internal error. The server's log has the cause.")
}

// RecoverTo recovers from a panic, and stores it in *err with its stack. It must be
// deferred directly. Public reports such an error as Internal.
func RecoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %.200s\n%s", fmt.Sprint(cause), debug.Stack())
	}
}
