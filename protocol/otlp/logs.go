package otlp

import (
	"cmp"
	"errors"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

var (
	errNoTrace   = errors.New("it has no trace id, and no session or prompt id such as session.id")
	errLogSpanID = errors.New("its span id must be empty or 8 bytes (16 hex digits)")
)

// identifyLog checks a log record's ids and returns its trace's.
func identifyLog(record []byte) (trace.ID, error) {
	traceID, span := lastField(record, logTraceID), lastField(record, logSpanID)
	switch {
	case len(traceID) != 0 && len(traceID) != len(trace.ID{}):
		return trace.ID{}, errTraceID
	case len(traceID) == 0 || trace.ID(traceID).IsZero():
		return trace.ID{}, errNoTrace
	case len(span) != 0 && len(span) != len(trace.SpanID{}):
		return trace.ID{}, errLogSpanID
	}
	return trace.ID(traceID), nil
}

// levels name the severity numbers, four to each, from 1.
var levels = [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

// severityNames returns the JSON name of each severity number.
func severityNames() []string {
	names := []string{"UNSPECIFIED"}
	for _, level := range levels {
		names = append(names, level, level+"2", level+"3", level+"4")
	}
	return names
}

// log decodes a protobuf LogRecord into record.
func (d *decoder) log(record *trace.Record, data []byte) {
	log := &trace.Log{Attrs: d.attrs(data, logAttrs, 0)}
	var observed wire.Time
	var level string
	var numberField, observedField []byte
	for r, start := (reader{data: data}), 0; d.next(&r); start = r.to {
		switch r.tag {
		case logTraceID:
			copy(record.TraceID[:], r.bytes())
		case logSpanID:
			record.ID = trace.SpanID{}
			copy(record.ID[:], r.bytes())
		case logTime:
			log.Time = wire.Time(r.fixed64())
		case logObserved:
			observed, observedField = wire.Time(r.fixed64()), appendOpaque(nil, data[start:r.to])
		case logSeverityNumber:
			numberField = appendOpaque(nil, data[start:r.to])
			if n := (r.varint() - 1) / 4; n < uint64(len(levels)) {
				level = levels[n]
			}
		case logSeverity:
			log.Severity = unsafeString(r.bytes())
		case logEvent:
			log.Event = unsafeString(r.bytes())
		case logBody:
			d.value(&log.Body, r.bytes(), 0)
		}
	}
	log.Time, log.Severity = cmp.Or(log.Time, observed), cmp.Or(log.Severity, level)
	record.Log, record.Opaque = log, unsafeString(numberField)+unsafeString(observedField)
}

// log encodes a log record as a scope's field with the tag.
func (w *writer) log(t tag, record *trace.Record) {
	mark := w.open(t)
	w.bytes(logTraceID, record.TraceID[:])
	w.bytes(logSpanID, record.ID[:])
	w.number(logTime, uint64(record.Log.Time))
	w.text(logSeverity, record.Log.Severity)
	w.text(logEvent, record.Log.Event)
	w.value(logBody, record.Log.Body, 0)
	w.attrs(logAttrs, record.Log.Attrs, 0)
	w.buf = append(w.buf, record.Opaque...)
	w.close(mark)
}
