// Package fault classes errors by what the caller should do next. The edge maps
// each class to HTTP or MCP in one place. It imports nothing of the project.
package fault

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Code is the errorCode that a failed tool call reports.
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

// New returns a failure of the given class.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid says what is wrong with the caller's input.
func Invalid(format string, args ...any) *Error { return New(InvalidArgument, format, args...) }

// NotFoundf says that the caller's project holds no such thing.
func NotFoundf(format string, args ...any) *Error { return New(NotFound, format, args...) }

// Retry says that the same request may succeed after a wait.
func Retry(after time.Duration, format string, args ...any) *Error {
	err := New(Unavailable, format, args...)
	err.RetryAfter = after
	return err
}

// Public gives the public form of any error. An unclassed error becomes Internal
// and its text is withheld: log the original.
func Public(err error) *Error {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "The call ran out of time and was cancelled. If it was a write, it may have been applied: check before repeating it.")
	case errors.Is(err, context.Canceled):
		return Retry(time.Second, "The call was cancelled. If it was a write, it may have been applied.")
	}
	return New(Internal, "Internal error. The server's log has the cause.")
}

// RecoverTo, when deferred, turns a panic into an unclassed error with its stack.
func RecoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %.200s\n%s", fmt.Sprint(cause), debug.Stack())
	}
}
