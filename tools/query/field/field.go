// Package field defines the fields of traces and spans that conditions, groups, measures and
// exports name. Each is defined once, as a function of an assembled trace, and the indexer
// stores what that function returns. The package does no I/O, and imports only
// detect/classifiers, persistence/index/column and protocol.
package field

import (
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

// Type says what kind of value a field has.
type Type uint8

// The types.
const (
	Text Type = iota
	Number
	Bool
	// Any is the type of a field whose values are whatever the sender wrote.
	Any
)

// String returns the type's name in lower case.
func (t Type) String() string { return [...]string{"text", "number", "boolean", "any"}[t] }

// Storage says where a query finds a field's values.
type Storage uint8

// The places.
const (
	// InColumn means in a segment's column that has the field's name. Read it with Field.Load.
	InColumn Storage = iota
	// InHeader means among the figures and findings that a segment's header has for each trace.
	InHeader
	// InTrace means only in the traces: no column has the field's name, whatever was sent.
	InTrace
)

// Field is a property of a trace or of a span. It is immutable. Two fields are the same if
// their names are equal.
type Field struct {
	Name    string // In its canonical spelling.
	Level   column.Level
	Type    Type
	Storage Storage
	// List means that a row often has several values. A field of type Any may have several too.
	List bool
	// Whole means that every value is an integer.
	Whole bool
	// Key is the part of the name that the user chose, such as an attribute's key. It is empty
	// for a fixed field.
	Key string
	// Derived means that the values are the result of detections, so a detection cannot read them.
	Derived bool

	read reader
	// normalize, unless it is nil, checks and respells a value that the field is compared with.
	normalize func(string) (string, error)
	// uncounted, unless it is nil, has the values that wrapper spans repeat. See Compared.
	uncounted *Field
	// omitted, unless it is empty, names the column that marks each row in which the indexer may
	// have left this field out.
	omitted string
	// isAttribute means that the field reads the attribute Key of a span or of its resource.
	isAttribute bool
}

// reader appends a field's values for a trace, or for one of its spans.
type reader func(dst []column.Value, s *Subject, span *trace.Span) []column.Value

// Subject is a trace, with what is known about it from outside its spans. It is not safe for
// concurrent use, and Trace must not change once a field has read it.
type Subject struct {
	Trace *trace.Trace
	// Scores has the mean answer to each evaluation question, as Workspace.Scores returns it.
	Scores map[string]float64
	// Detections are the names of those that flag the trace, and Incidents are ids.
	Detections, Incidents []string

	// These are nil until first use.
	finishReasons map[*trace.Span][]string
	turn          *trace.Turn
	retrievals    []retrieval

	// fingerprints, unless it is nil, caches those of system prompts by the hash of their text.
	fingerprints map[xxh3.Uint128]string
}

// AppendValues appends the field's values to dst: none if it is null, and several for a list.
// A field of a trace ignores span, which is otherwise an element of s.Trace.Spans.
func (f *Field) AppendValues(dst []column.Value, s *Subject, span *trace.Span) []column.Value {
	return f.read(dst, s, span)
}

// Normalize checks a value that the field is compared with, and returns it as the field spells
// its own values.
func (f *Field) Normalize(value string) (string, error) {
	if f.normalize == nil {
		return value, nil
	}
	return f.normalize(value)
}

// Compared returns the fields whose values are tested when a condition compares this one with
// the given operands. That is the field itself, and in two cases one more:
//
//   - A span that repeats the tokens or the cost of the calls beneath it has null for them, so
//     that sums are right. A condition still tests what the span reports.
//   - An operand that is written as JSON is also compared with the JSON of a whole list.
func (f *Field) Compared(operands []string) []*Field {
	if f.uncounted != nil {
		return []*Field{f, f.uncounted}
	}
	for _, operand := range operands {
		if f.isAttribute && (strings.HasPrefix(operand, "[") || strings.Contains(operand, `"`)) {
			return []*Field{f, attributeAsJSON(f.Key)}
		}
	}
	return []*Field{f}
}

// NumberOf returns a value as a number, if it is one or is text that spells a finite one.
func NumberOf(value column.Value) (float64, bool) {
	if value.Kind != column.Text {
		return value.Number, value.Kind == column.Number
	}
	text := strings.TrimSpace(value.Text)
	if text == "" || text[0] > '9' { // Most text is turned down here, without making an error.
		return 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsInf(number, 0)
}
