package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The event that OpenTelemetry records for an exception.
const (
	exceptionEvent   = "exception"
	exceptionMessage = "exception.message"
	exceptionType    = "exception.type"
	exceptionStack   = "exception.stacktrace"
)

// An exception is the class, the text and the stack trace of what a span raised.
type exception struct{ class, message, stack string }

func exceptionIn(attrs Attrs) exception {
	return exception{attrs.Text(exceptionType), attrs.Text(exceptionMessage), attrs.Text(exceptionStack)}
}

// exception returns the last exception, which is the one that ended the span. It
// is in a span event, or else in a log record or the span's own attributes.
func (s *Span) exception() exception {
	for i := len(s.Events) - 1; i >= 0; i-- {
		if event := &s.Events[i]; event.Name == exceptionEvent {
			return exceptionIn(event.Attrs)
		}
	}
	for _, log := range slices.Backward(s.Logs) {
		if e := exceptionIn(log.Attrs); e != (exception{}) || log.eventName() == exceptionEvent {
			e.message = cmp.Or(e.message, log.Body.Text())
			return e
		}
	}
	return exceptionIn(s.Attrs)
}

// readFailure sets Failed and Error. The span's status decides; without one, the
// sender's failure attributes do. A span that only paused keeps both until clearPauses
// has run.
func (s *Span) readFailure(f *fieldValues) {
	s.Failed = s.Status == StatusError
	var result string
	if s.Status == StatusUnset {
		var isError bool
		if s.Kind.IsTool() {
			result, isError = mcpError(f.text(fieldOutput))
		}
		s.Failed = isError || f.has(fieldFailed) || f.has(fieldErrorType)
	}
	if !s.Failed {
		return
	}
	e := s.exception()
	s.errorType = cmp.Or(f.text(fieldErrorType), e.class)
	e.class = cmp.Or(e.class, f.text(fieldErrorType))
	s.Error = cmp.Or(s.StatusMessage, e.message, f.text(fieldError), result, e.class)
	s.paused = isPause(e, s.Error)
}

// ErrorType returns the class of a failed span's error: its error.type, or else its exception's
// type, or else the class that its message starts with. It returns "" if there is none.
func (s *Span) ErrorType() string {
	if !s.Failed {
		return ""
	}
	if s.errorType != "" {
		return s.errorType
	}
	class, _, _ := strings.Cut(s.Error, ":")
	if !strings.ContainsAny(class, " \n\"") && (strings.HasSuffix(class, "Error") || strings.HasSuffix(class, "Exception")) {
		return class
	}
	return ""
}

// mcpError reports whether a tool's output is an MCP result that is marked as an
// error, and returns its text.
func mcpError(output string) (text string, isError bool) {
	if !strings.HasPrefix(output, "{") || !strings.Contains(output, `"isError"`) ||
		gjson.Get(output, "isError").Type != gjson.True {
		return "", false
	}
	return gjson.Get(output, "content.0.text").Str, gjson.Get(output, "content").IsArray()
}

// isTrue accepts a flag that is set.
func isTrue(value Value) (Value, bool) { return value, value.Bool() }

// isFalse accepts a flag that is sent as false.
func isFalse(value Value) (Value, bool) { return value, strings.EqualFold(value.Text(), "false") }

// failureWord accepts a level, a state or a sole finish reason that means failure.
func failureWord(value Value) (Value, bool) {
	word := value.text
	if items := value.Items(); len(items) == 1 {
		word = items[0].Value.text
	}
	word = strings.Trim(word, `[]"`)
	return value, strings.EqualFold(word, "error") || strings.EqualFold(word, "failed") || strings.EqualFold(word, "failure")
}

// errorClass refuses the values that senders write for error.type on success.
func errorClass(value Value) (Value, bool) {
	switch strings.ToLower(value.Text()) {
	case "none", "null", "nil", "<nil>", "undefined", "n/a", "false", "0", "ok", "success":
		return value, false
	}
	return value, true
}
