package otlpfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

// These are the names of the fields around a record. The first of each is the one written.
var (
	headerNames = [levels][]string{{"resource"}, {"scope", "instrumentationLibrary", "instrumentation_library"}}
	listNames   = map[*otlp.Signal][levels + 1][]string{
		otlp.Traces: {
			{"resourceSpans", "resource_spans", "batches"},
			{"scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"},
			{"spans"},
		},
		otlp.Logs: {
			{"resourceLogs", "resource_logs"},
			{"scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs"},
			{"logRecords", "log_records"},
		},
	}
)

var errMetrics = errors.New("these are metrics, and only traces and logs are stored")

// jsonReader reads records from JSON text.
type jsonReader struct {
	*reader
	text *lineReader
	in   jsontext.Decoder
}

// readJSON reads JSON values to the end of the text. After a syntax error it resumes at the
// next top-level object.
func (r *reader) readJSON(in *bufio.Reader) error {
	text := &lineReader{in: in, number: r.position}
	j := jsonReader{reader: r, text: text}
	for text.err == nil && r.callbackErr == nil {
		text.startSection()
		j.in.Reset(text, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if err := j.section(); !errors.Is(err, io.EOF) && r.callbackErr == nil {
			j.resume(err)
		}
	}
	r.position = text.number
	if errors.Is(text.err, io.EOF) {
		return r.callbackErr
	}
	return errors.Join(r.callbackErr, text.err)
}

// section reads the values of one section. It returns io.EOF if the section ends between
// requests.
func (j *jsonReader) section() error {
	for j.in.PeekKind() != 0 {
		if err := j.each(j.request); err != nil {
			return err
		}
		j.text.consoleRecord = false
	}
	return wire.SkipToken(&j.in)
}

// resume reports a parse error, and skips to the next line that starts an object.
func (j *jsonReader) resume(cause error) {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](cause); ok {
		cause = fmt.Errorf("this is not valid JSON (%w)", syntax.Err)
	}
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("the JSON is cut short")
	}
	if errors.Is(cause, errTooLarge) {
		cause = errTooLarge
	}
	line := j.text.number
	j.text.skipSection()
	if j.text.number > line {
		cause = fmt.Errorf("%w; skipped to the end of line %d", cause, j.text.number)
	}
	if j.text.consoleRecord {
		j.setKind(programOutput)
		j.onError(otlp.JSON, line, cause)
	} else {
		j.notRecord(line, cause)
	}
}

// each reads the items of a list, or a lone item.
func (j *jsonReader) each(item func() error) error {
	switch j.in.PeekKind() {
	case '[':
		return wire.ForEachItem(&j.in, ']', func() error { return j.each(item) })
	case 'n', 0:
		return wire.SkipToken(&j.in)
	}
	j.text.bytesLeft = maxValue
	return item()
}

// fields reads an object. Each call of field must read one value.
func (j *jsonReader) fields(field func(name string) error) error {
	if j.in.PeekKind() != '{' {
		if err := j.in.SkipValue(); err != nil {
			return err
		}
		j.notRecord(j.text.number, errUnknown)
		return nil
	}
	return wire.ForEachItem(&j.in, '}', func() error {
		name, err := j.in.ReadToken()
		if err != nil {
			return err
		}
		return field(name.String())
	})
}

// request reads an OTLP request, or an object of another tool's export.
func (j *jsonReader) request() error {
	line := j.text.number
	rest, streamed, err := j.streamMembers()
	if err != nil || streamed || rest == nil {
		return err
	}
	return j.convertObject(rest, line)
}

// streamMembers reads an object. It passes on the records of OTLP lists and of an API's
// page as it meets them, so these have no size limit, and returns the other members.
func (j *jsonReader) streamMembers() (rest []byte, streamed bool, err error) {
	var others objectBuilder
	line, mayBePage := j.text.number, true
	err = j.fields(func(name string) error {
		for signal, names := range listNames {
			if slices.Contains(names[resourceLevel], name) {
				streamed = true
				j.setKind(exportFile)
				return j.list(signal, resourceLevel)
			}
		}
		switch kind := j.in.PeekKind(); {
		case name == "resourceMetrics" || name == "resource_metrics":
			streamed = true
			j.notRecord(line, errMetrics)
			return j.in.SkipValue()
		case name == "data" && kind == '[' && mayBePage:
			streamed = true
			return j.each(j.request)
		case (name == "result" || name == "trace") && kind == '{': // As Jaeger and Tempo wrap a request.
			inner, innerStreamed, err := j.streamMembers()
			streamed = streamed || innerStreamed
			if inner != nil {
				others.add(name, inner)
			}
			return err
		case name == "id" || name == "columns": // A record and a dataframe may have a "data" of their own.
			mayBePage = false
		}
		value, err := j.in.ReadValue()
		others.add(name, value)
		return err
	})
	return others.bytes(), streamed, err
}

// list reads the groups of a level, or below the last level the records.
func (j *jsonReader) list(signal *otlp.Signal, level int) error {
	if level == levels {
		return j.each(func() error {
			line := j.text.number
			data, err := j.in.ReadValue()
			if err != nil {
				return err
			}
			return j.add(Record{Signal: signal, Encoding: otlp.JSON, Data: data.Clone(), Position: line})
		})
	}
	field := func(name string) error {
		switch {
		case slices.Contains(listNames[signal][level+1], name):
			return j.list(signal, level+1)
		case slices.Contains(headerNames[level], name):
			data, err := j.in.ReadValue()
			if err != nil {
				return err
			}
			return j.resolveHeader(level, data.Clone())
		case j.in.PeekKind() == '[':
			j.onError(otlp.JSON, j.text.number, fmt.Errorf("expected the list %q, and found %.50q", listNames[signal][level+1][0], name))
		}
		return j.in.SkipValue()
	}
	return j.each(func() error { return j.group(level, func() error { return j.fields(field) }) })
}
