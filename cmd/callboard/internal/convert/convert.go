// Package convert turns the exports of other tracing tools into OTLP/JSON spans and
// log records. It converts one JSON object at a time and keeps no state, so an object
// always gives the same records. It does no I/O, and imports protocol.
package convert

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

// Format is the tool that wrote an object.
type Format int

// The formats.
const (
	Unknown Format = iota
	Jaeger
	PythonConsole
	Langfuse
	Phoenix
)

// Record is a span or a log record with its resource and scope, each as OTLP/JSON.
// Resource and Scope are nil if the export has none.
type Record struct {
	Signal                *otlp.Signal
	Data, Resource, Scope []byte
}

// Result holds the records that one JSON object converts to.
type Result struct {
	Format  Format
	Records []Record
	// Errors has one error for each part of the object that could not be converted.
	Errors []error
}

// Object recognizes a valid JSON object by the names of its members, and converts it.
func Object(data []byte) Result {
	var r Result
	r.convert(gjson.ParseBytes(data))
	return r
}

func (r *Result) convert(object gjson.Result) {
	f := fieldsOf(object)
	switch {
	case f.has("operationName", "spanID"):
		r.Format = Jaeger
		r.addError(r.jaegerSpan(f, nil))
	case f.has("spans") && (f.has("processes") || f.has("traceID")):
		r.Format = Jaeger
		r.jaegerTrace(f)
	case f.has("data") && f["errors"].Get("0.msg").Exists():
		r.Format = Jaeger
		r.addError(fmt.Errorf("this is an error from Jaeger, not a trace: %s", f["errors"].Get("0.msg").Str))

	case f.has("context", "status", "start_time"):
		r.Format = PythonConsole
		r.addError(r.consoleSpan(f))
	case f.has("body", "severity_number"):
		r.Format = PythonConsole
		r.addError(r.consoleLog(f))

	case f.has("span_id", "start_time_unix_nano"): // Already an OTLP span.
		r.Format = Phoenix
		r.Records = append(r.Records, Record{Signal: otlp.Traces, Data: []byte(object.Raw)})
	case f.has("spans", "traceId"):
		r.Format = Phoenix
		r.phoenixTrace(f)
	case f.has("columns", "data"), f["context.trace_id"].IsObject(), isIndexedDataFrame(object):
		for _, row := range dataFrameRows(object) {
			if f := fieldsOf(row); isPhoenixSpan(f) {
				r.Format = Phoenix
				r.addError(r.phoenixSpan(row))
			}
		}
	case isPhoenixSpan(f):
		r.Format = Phoenix
		r.addError(r.phoenixSpan(object))

	default:
		if r.langfuse(object) {
			r.Format = Langfuse
		}
	}
}

// addError records an error, if there is one.
func (r *Result) addError(err error) {
	if err != nil {
		r.Errors = append(r.Errors, err)
	}
}

// each converts the items of a list. An error names its item by position.
func (r *Result) each(noun string, list gjson.Result, convert func(item gjson.Result) error) {
	for i, item := range list.Array() {
		if err := convert(item); err != nil {
			r.addError(fmt.Errorf("%s %d of this trace: %w", noun, i+1, err))
		}
	}
}

// add encodes a span or log record, unless reading its fields gave errors.
func (r *Result) add(signal *otlp.Signal, record any, from source, errs ...error) error {
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	data, err := wire.Marshal(record)
	resource, resourceErr := wire.Marshal(map[string]attributes{"attributes": from.resource})
	scope, scopeErr := wire.Marshal(from.scope)
	if err := errors.Join(err, resourceErr, scopeErr); err != nil {
		return err
	}
	r.Records = append(r.Records, Record{signal, data, resource, scope})
	return nil
}
