package field

import (
	"slices"

	"github.com/callboard/callboard/persistence/index/column"
)

// ExtractColumn gives the sink the values of the one named column, at a fraction of the cost of
// Extractor.Each. It leaves out none of them, so the columns that mark omitted values are empty.
func ExtractColumn(name string, s *Subject, sink Sink) {
	f := storedField(name)
	if f == nil {
		return
	}
	var e Extractor
	only := []*Field{f}
	if f.Level == column.Traces {
		e.eachFixed(only, s, nil, sink.TraceValue)
		return
	}
	for n := range s.Trace.Spans {
		sink.BeginSpan()
		e.eachFixed(only, s, &s.Trace.Spans[n], sink.SpanValue)
	}
}

// storedField returns the field whose column has the name, or nil if there is none.
func storedField(name string) *Field {
	for _, f := range slices.Concat(storedTraceFields, storedSpanFields) {
		if f.Name == name {
			return f
		}
	}
	if f, err := Parse(name); err == nil && f.Storage == InColumn {
		return f
	}
	return nil
}
