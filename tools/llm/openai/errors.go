package openai

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const minRetryAfter, maxRetryAfter = time.Second, time.Minute

// statusError is an unusable reply from the endpoint, with its HTTP status and whether the
// request's content was the cause.
type statusError struct {
	error
	status        int
	inputRejected bool
}

func (e statusError) Unwrap() error { return e.error }

// Status returns the HTTP status of the answer that an error is about, or zero.
func Status(err error) int {
	answer, _ := errors.AsType[statusError](err)
	return answer.status
}

// IsInputRejected reports whether a request failed because of what it held, so that a
// smaller or different one may succeed.
func IsInputRejected(err error) bool {
	answer, _ := errors.AsType[statusError](err)
	return answer.inputRejected
}

// tooLong matches how servers such as llama.cpp word an input that is too long, to which they
// give the status 500.
var tooLong = regexp.MustCompile(`(?i)too (large|big|long)|context[ _](length|size|window)`)

// httpError returns the error for a reply with a failing status.
func (c *Client) httpError(status int, header http.Header, explanation string) error {
	failure := c.Failure("answered %s", strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status))))
	failure.RetryAfter = retryAfter(header)
	ofInput := status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity ||
		status == http.StatusInternalServerError && tooLong.MatchString(explanation)
	return statusError{failure, status, ofInput}
}

// embeddedError finds the error that a gateway such as OpenRouter sends under a status of
// 200, since its provider failed after the headers had gone.
func (c *Client) embeddedError(answer []byte, header http.Header) error {
	fields := gjson.GetManyBytes(answer, "error", "choices.0.error", "choices.0.finish_reason")
	for _, field := range fields[:2] {
		if field.IsObject() && len(field.Map()) > 0 || field.Str != "" {
			status := int(field.Get("code").Int())
			if status < http.StatusBadRequest || http.StatusText(status) == "" {
				status = http.StatusInternalServerError
			}
			return c.httpError(status, header, field.Raw)
		}
	}
	if fields[2].Str == "error" {
		return c.httpError(http.StatusInternalServerError, header, "")
	}
	return nil
}

// retryAfter returns the wait that a reply's headers ask for, within minRetryAfter and
// maxRetryAfter. It reads the forms that OpenAI's own clients read: milliseconds, seconds with
// or without a fraction, and a date.
func retryAfter(header http.Header) time.Duration {
	millis, _ := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	seconds, _ := strconv.ParseFloat(header.Get("Retry-After"), 64)
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	seconds = cmp.Or(millis/1000, seconds)
	if seconds > minRetryAfter.Seconds() {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return minRetryAfter
}
