package field

import (
	"math"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

// attribute returns the field that reads a span's attribute, or else its resource's.
func attribute(key string) *Field {
	return &Field{
		Name: AttributePrefix + key, Key: key, Level: column.Spans, Type: Any, Storage: attributeStorage(key),
		omitted: omittedResource, isAttribute: true,
		read: func(dst []column.Value, _ *Subject, span *trace.Span) []column.Value {
			value, _ := attributeOf(span, key)
			return appendAttribute(dst, value)
		},
	}
}

// attributeAsJSON returns the field that has the JSON of an attribute that is a list.
func attributeAsJSON(key string) *Field {
	return &Field{
		Name: internalPrefix + "json." + key, Key: key, Level: column.Spans, Type: Text, Storage: InTrace, isAttribute: true,
		read: func(dst []column.Value, _ *Subject, span *trace.Span) []column.Value {
			if value, _ := attributeOf(span, key); value.Type() == trace.TypeList {
				dst = append(dst, column.OfText(value.Text()))
			}
			return dst
		},
	}
}

// traceAttribute returns the field that reads the root's attribute, or else its resource's, or
// else that of the first span that has it.
func traceAttribute(key string) *Field {
	return &Field{
		Name: TraceAttributePrefix + key, Key: key, Level: column.Traces, Type: Any, Storage: attributeStorage(key),
		read: func(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
			for attrs := range AttributeSets(s.Trace) {
				if value, ok := attrs.Get(key); ok {
					return appendAttribute(dst, value)
				}
			}
			return dst
		},
	}
}

// score returns the field that has the mean answer to an evaluation question.
func score(question string) *Field {
	f := &Field{
		Name: ScorePrefix + question, Key: question, Level: column.Traces, Type: Number,
		read: func(dst []column.Value, s *Subject, _ *trace.Span) []column.Value {
			if mean, ok := s.Scores[question]; ok {
				dst = append(dst, column.OfNumber(mean))
			}
			return dst
		},
	}
	if !isStorableKey(question) {
		f.Storage = InTrace
	}
	return f
}

// AttributeSets iterates over the attributes of a trace in the order in which they count for a
// trace attribute: the root's, and then each span's. Each resource comes once, after its first span.
func AttributeSets(t *trace.Trace) func(yield func(trace.Attrs) bool) {
	return func(yield func(trace.Attrs) bool) {
		seen := map[*trace.Source]bool{nil: true}
		visit := func(span *trace.Span) bool {
			if !yield(span.Attrs) {
				return false
			}
			if seen[span.Source] {
				return true
			}
			seen[span.Source] = true
			return yield(span.Source.Resource)
		}
		if t.Root < 0 || !visit(&t.Spans[t.Root]) {
			return
		}
		for n := range t.Spans {
			if n != t.Root && !visit(&t.Spans[n]) {
				return
			}
		}
	}
}

func attributeOf(span *trace.Span, key string) (trace.Value, bool) {
	value, ok := span.Attrs.Get(key)
	if !ok && span.Source != nil {
		return span.Source.Resource.Get(key)
	}
	return value, ok
}

// SharedBy reports whether a span takes the field's values from a source that other spans
// share, and they are costly to read or to search. A caller that visits every span should then
// do that once for the source.
func (f *Field) SharedBy(span *trace.Span) bool {
	// A text or a list of attributes up to this length is quicker to read again than to look up.
	const shortLength = 64
	if !f.isAttribute || span.Source == nil {
		return false
	}
	if _, own := span.Attrs.Get(f.Key); own {
		return false
	}
	if len(span.Source.Resource) > shortLength {
		return true
	}
	value, _ := span.Source.Resource.Get(f.Key)
	return len(value.Raw()) > shortLength || value.Items() != nil
}

// appendAttribute appends each element of a list, or else the value itself.
func appendAttribute(dst []column.Value, value trace.Value) []column.Value {
	if value.Type() != trace.TypeList {
		return appendScalar(dst, value)
	}
	for _, item := range value.Items() {
		dst = appendScalar(dst, item.Value)
	}
	return dst
}

// appendScalar appends a value unless it is empty. A list or a map becomes its JSON.
func appendScalar(dst []column.Value, value trace.Value) []column.Value {
	switch value.Type() {
	case trace.TypeEmpty:
		return dst
	case trace.TypeBool:
		return append(dst, column.OfBool(value.Bool()))
	case trace.TypeInt:
		return append(dst, column.OfInteger(value.Int()))
	case trace.TypeFloat:
		if number := value.Float(); !math.IsNaN(number) && !math.IsInf(number, 0) {
			return append(dst, column.OfNumber(number))
		}
	}
	return append(dst, column.OfText(value.Text()))
}
