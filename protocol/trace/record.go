package trace

import (
	"maps"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// Status is a span's outcome, numbered as in OTLP.
type Status uint8

// The outcomes.
const (
	StatusUnset Status = iota
	StatusOK
	StatusError
)

// Record is a span or a log record as it was sent, before any convention is applied.
type Record struct {
	TraceID ID
	ID      SpanID
	Parent  SpanID // Zero on a root.
	Name    string

	Start, End    wire.Time
	Status        Status
	StatusMessage string
	Attrs         Attrs
	Events        []Event
	// Opaque holds the fields that are kept only for export, such as a span's links, as
	// OTLP protobuf.
	Opaque string
	// Source is shared between records, and may be nil.
	Source *Source
	// Log is set if the record is not a span but a log record, which belongs to the
	// span with this ID. Only TraceID, ID, Opaque and Source are then used.
	Log *Log
}

// Log is the content of a log record that belongs to a trace.
type Log struct {
	Time     wire.Time
	Severity string
	Event    string // The record's event name, if it has one.
	Body     Value
	Attrs    Attrs
}

// Event is something that happened during a span.
type Event struct {
	Name  string
	Time  wire.Time
	Attrs Attrs
}

// Source is the process and the instrumentation that made a span.
type Source struct {
	Resource Attrs
	Scope    string
	// Opaque holds the scope's version and attributes, as OTLP protobuf.
	Opaque string
}

// Attr is one attribute.
type Attr struct {
	Key   string
	Value Value
}

// Attrs are attributes in the order sent. Of a repeated key, the last counts.
type Attrs []Attr

// Get finds the value of a key.
func (a Attrs) Get(key string) (Value, bool) {
	for i := len(a) - 1; i >= 0; i-- {
		if a[i].Key == key {
			return a[i].Value, true
		}
	}
	return Value{}, false
}

// Text returns the text of a key's value, or "" if there is none.
func (a Attrs) Text(key string) string {
	value, _ := a.Get(key)
	return value.Text()
}

// Map returns the attributes in a form that JSON can encode.
func (a Attrs) Map() map[string]any {
	object := make(map[string]any, len(a))
	for _, attr := range a {
		object[attr.Key] = attr.Value.Any()
	}
	return object
}

// AttrsOf converts a decoded JSON object, sorted by key.
func AttrsOf(object map[string]any) Attrs {
	attrs := make(Attrs, 0, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		attrs = append(attrs, Attr{key, ValueOf(object[key])})
	}
	return attrs
}
