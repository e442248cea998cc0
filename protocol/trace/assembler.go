package trace

import "slices"

// Assembler assembles one revision after another of a trace that is growing. The result is
// that of Assemble, but the attributes and the text of a record are read only once. The zero
// value is ready, and it is not safe for concurrent use.
type Assembler struct {
	readings []*reading // By the record's position. Nil until the record has been read.
}

// reading is what one record says by itself, before the rest of its trace is considered.
type reading struct {
	span   Span
	labels labelValues
	// content is that of the assembled span from which the span's memos were computed.
	content spanContent
}

// spanContent is the part of a span's text and kind that other spans can change.
type spanContent struct {
	kind                              Kind
	input, output, error, model, tool string
}

func contentOf(s *Span) spanContent {
	return spanContent{s.Kind, s.Input, s.Output, s.Error, s.Model, s.Tool}
}

// Assemble builds a trace as the function Assemble does. In all calls, a position in records
// must hold the same record.
func (a *Assembler) Assemble(id ID, records []Record, prices Pricer) *Trace {
	a.readings = append(a.readings, make([]*reading, max(0, len(records)-len(a.readings)))...)
	return assemble(id, records, prices, a)
}

// read interprets the ith span and returns its labels, which are valid until f is used again.
// It reuses an earlier reading unless the span's logs have changed. A nil Assembler keeps none,
// and needs no nodes.
func (a *Assembler) read(spans []Span, nodes []node, i int, f *fieldValues) labelValues {
	span := &spans[i]
	if a != nil {
		if known := a.readings[nodes[i].position]; known != nil && slices.Equal(known.span.Logs, span.Logs) {
			parent, depth := span.ParentIndex, span.Depth
			*span = known.span
			span.ParentIndex, span.Depth = parent, depth
			return known.labels
		}
	}
	f.readSpan(span)
	span.interpret(f)
	if a != nil {
		span.memos = new(memoSlots)
		a.readings[nodes[i].position] = &reading{span: *span, labels: f.labels().clone(), content: contentOf(span)}
	}
	return f.labels()
}

// resetChangedMemos gives empty memos to each assembled span whose content has changed.
func (a *Assembler) resetChangedMemos(spans []Span, nodes []node) {
	for i := range spans {
		if known, content := a.readings[nodes[i].position], contentOf(&spans[i]); known.content != content {
			spans[i].memos = new(memoSlots)
			known.span.memos, known.content = spans[i].memos, content
		}
	}
}
