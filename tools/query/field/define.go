package field

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// The functions of this file make the entries of the tables of fixed fields. Empty text is
// null, and so is a number for which the function reports false.

func traceText(name string, text func(*trace.Trace) string) *Field {
	return define(name, column.Traces, Text, func(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
		return appendTexts(dst, text(s.Trace))
	})
}

func spanText(name string, text func(*trace.Span) string) *Field {
	return define(name, column.Spans, Text, func(dst []column.Value, _ *Subject, span *trace.Span) []column.Value {
		return appendTexts(dst, text(span))
	})
}

func traceList(name string, texts func(*Subject) []string) *Field {
	f := spanList(name, func(s *Subject, _ *trace.Span) []string { return texts(s) })
	f.Level = column.Traces
	return f
}

func spanList(name string, texts func(*Subject, *trace.Span) []string) *Field {
	f := define(name, column.Spans, Text, func(dst []column.Value, s *Subject, span *trace.Span) []column.Value {
		return appendTexts(dst, texts(s, span)...)
	})
	f.List = true
	return f
}

func traceFlag(name string, flag func(*trace.Trace) bool) *Field {
	return define(name, column.Traces, Bool, func(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
		return append(dst, column.OfBool(flag(s.Trace)))
	}).normalized(truthNamed)
}

// optionalFlag defines a boolean of a trace that is null unless the function reports it as known.
func optionalFlag(name string, flag func(*Subject) (truth, known bool)) *Field {
	return define(name, column.Traces, Bool, func(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
		if truth, known := flag(s); known {
			dst = append(dst, column.OfBool(truth))
		}
		return dst
	}).normalized(truthNamed)
}

func spanFlag(name string, flag func(*trace.Span) bool) *Field {
	return define(name, column.Spans, Bool, func(dst []column.Value, _ *Subject, span *trace.Span) []column.Value {
		return append(dst, column.OfBool(flag(span)))
	}).normalized(truthNamed)
}

func traceCount(name string, count func(*trace.Trace) int) *Field {
	return traceNumber(name, func(t *trace.Trace) (float64, bool) { return float64(count(t)), true }).whole()
}

func traceNumber(name string, number func(*trace.Trace) (float64, bool)) *Field {
	return define(name, column.Traces, Number, func(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
		if value, ok := number(s.Trace); ok {
			dst = append(dst, column.OfNumber(value))
		}
		return dst
	})
}

func spanNumber(name string, number func(*trace.Span) (float64, bool)) *Field {
	return define(name, column.Spans, Number, func(dst []column.Value, _ *Subject, span *trace.Span) []column.Value {
		if value, ok := number(span); ok {
			dst = append(dst, column.OfNumber(value))
		}
		return dst
	})
}

// spanUsage defines a count of tokens or a cost, which only the spans that belong in the trace's
// totals have. What the other spans report goes in a second, internal field.
func spanUsage(name string, reported func(*trace.Span) (float64, bool)) *Field {
	whereCounted := func(counted bool) func(*trace.Span) (float64, bool) {
		return func(span *trace.Span) (float64, bool) {
			if span.Counted != counted {
				return 0, false
			}
			return reported(span)
		}
	}
	f := spanNumber(name, whereCounted(true))
	f.uncounted = spanNumber(internalPrefix+"uncounted."+name, whereCounted(false))
	return f
}

func define(name string, level column.Level, typ Type, read reader) *Field {
	return &Field{Name: name, Level: level, Type: typ, read: read}
}

func (f *Field) in(storage Storage) *Field {
	f.Storage = storage
	return f
}

func (f *Field) whole() *Field {
	f.Whole = true
	return f
}

func (f *Field) derived() *Field {
	f.Derived = true
	return f
}

func (f *Field) normalized(normalize func(string) (string, error)) *Field {
	f.normalize = normalize
	return f
}

func appendTexts(dst []column.Value, texts ...string) []column.Value {
	for _, text := range texts {
		if text != "" {
			dst = append(dst, column.OfText(text))
		}
	}
	return dst
}

func statusNamed(name string) (string, error) {
	switch strings.ToUpper(strings.TrimSpace(name)) {
	case "ERROR", "FAILED":
		return "ERROR", nil
	case "OK", "SUCCESS":
		return "OK", nil
	}
	return "", fmt.Errorf("the value must be ERROR or OK, not %.80q", name)
}

func truthNamed(name string) (string, error) {
	truth, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(name)))
	if err != nil {
		return "", fmt.Errorf("the value must be true or false, not %.80q", name)
	}
	return strconv.FormatBool(truth), nil
}

// timeAsMillis converts an ISO 8601 time to Unix milliseconds, and leaves a number as it is.
func timeAsMillis(text string) (string, error) {
	if _, isNumber := NumberOf(column.OfText(text)); isNumber {
		return text, nil
	}
	var at wire.Time
	if at.UnmarshalText([]byte(strings.TrimSpace(text))) != nil {
		return "", fmt.Errorf("the value must be an ISO 8601 time or Unix milliseconds, not %.80q", text)
	}
	return strconv.FormatInt(at.Go().UnixMilli(), 10), nil
}
