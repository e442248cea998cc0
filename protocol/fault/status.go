package fault

import (
	"cmp"
	"net/http"
)

var (
	statusByReason = map[Reason]int{
		TooLarge:    http.StatusRequestEntityTooLarge,
		StorageFull: http.StatusInsufficientStorage,
	}
	statusByCode = map[Code]int{
		InvalidArgument:  http.StatusBadRequest,
		PermissionDenied: http.StatusForbidden,
		NotFound:         http.StatusNotFound,
		Conflict:         http.StatusConflict,
		NotEnabled:       http.StatusNotImplemented,
		RateLimited:      http.StatusTooManyRequests,
		Timeout:          http.StatusServiceUnavailable,
		Unavailable:      http.StatusServiceUnavailable,
	}
)

// HTTPStatus returns the failure's status, and the seconds of its Retry-After header if it takes one.
func (e *Error) HTTPStatus() (status, retryAfter int) {
	status = cmp.Or(statusByReason[e.Reason], statusByCode[e.Code], http.StatusInternalServerError)
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		retryAfter = max(e.RetrySeconds(), 1)
	}
	return status, retryAfter
}

// Oversize returns an InvalidArgument error with the reason TooLarge, whose message says
// which limit the caller's input exceeds.
func Oversize(format string, args ...any) *Error {
	err := Invalid(format, args...)
	err.Reason = TooLarge
	return err
}
