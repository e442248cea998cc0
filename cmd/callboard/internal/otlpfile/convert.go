package otlpfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/callboard/callboard/cmd/callboard/internal/convert"
	"github.com/callboard/callboard/protocol/otlp"
)

const (
	knownFormats = "OTLP (JSON or protobuf), Jaeger's JSON, the Python console exporter's output, " +
		"and Langfuse's and Phoenix's exports (JSON, JSON Lines, or CSV with commas and the header on its first line)"
	// maxDeferred bounds the memory for the problems that come before a file's first record.
	maxDeferred = 1000
)

var (
	errUnknown = errors.New("this is not a span, a trace or a log record in a known format")
	errParquet = errors.New(`this is Parquet, which is not read: convert it to JSON Lines with python -c "import pandas; ` +
		`pandas.read_parquet('in.parquet').to_json('out.jsonl', orient='records', lines=True, date_format='iso', date_unit='ns', double_precision=15)"`)
)

// textKind says what a text file is, once a record has shown it.
type textKind int

const (
	undecided textKind = iota
	// exportFile holds only records, so anything else in it is a problem.
	exportFile
	// programOutput holds the console exporter's records among whatever else the program printed.
	programOutput
)

// deferredProblem is text that is not a record, found before the file's kind is known.
type deferredProblem struct {
	line   int
	reason error
}

// convertObject passes on the records in another tool's JSON object, which starts on the line.
func (r *reader) convertObject(object []byte, line int) error {
	result := convert.Object(object)
	switch result.Format {
	case convert.Unknown:
		r.notRecord(line, errUnknown)
	case convert.PythonConsole:
		r.setKind(programOutput)
	default:
		r.setKind(exportFile)
	}
	for _, err := range result.Errors {
		r.onError(otlp.JSON, line, err)
	}
	for _, record := range result.Records {
		for level, data := range [levels][]byte{record.Resource, record.Scope} {
			// Records that share a header are sent in one group.
			if h := r.open[level]; h == nil || !h.resolved || !bytes.Equal(h.data, data) {
				r.open[level] = &header{data: data, resolved: true}
			}
		}
		if err := r.add(Record{Signal: record.Signal, Encoding: otlp.JSON, Data: record.Data, Position: line}); err != nil {
			return err
		}
	}
	return nil
}

// notRecord handles text that is not a record, as the file's kind requires.
func (r *reader) notRecord(line int, reason error) {
	switch {
	case r.kind == exportFile:
		r.onError(otlp.JSON, line, reason)
	case r.kind == undecided && len(r.deferred) < maxDeferred:
		r.deferred = append(r.deferred, deferredProblem{line, reason})
	}
}

// setKind notes the kind of file that a record implies, and handles the deferred problems.
func (r *reader) setKind(kind textKind) {
	r.kind = max(r.kind, kind)
	for _, problem := range r.deferred {
		r.notRecord(problem.line, problem.reason)
	}
	r.deferred = nil
}

// reportUnknownFormat reports, as one problem, a file that has text and no record.
func (r *reader) reportUnknownFormat() {
	if len(r.deferred) > 0 {
		first := r.deferred[0]
		r.onError(otlp.JSON, first.line, fmt.Errorf("the file's format is not recognized: %w. The known formats are %s", first.reason, knownFormats))
	}
}
