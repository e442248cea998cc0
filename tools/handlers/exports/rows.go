package exports

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/export"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

// maxRepeatedBytes bounds what one value adds to a trace's rows by being repeated in each. Past
// it the value is written once, so that the rows grow no faster than the trace.
const maxRepeatedBytes = 64 << 20

// rowColumn defines one column of the Parquet format.
type rowColumn struct {
	export.Column
	level column.Level
	// appendCell appends the column's cell for a span. A column of traces ignores the span.
	appendCell func(w *rowWriter, row []byte, s *field.Subject, span *trace.Span) []byte
}

// rowDefinitions has a column for each fixed field, then timestamps, and then a JSON object for
// each family of fields whose keys the user chooses. rowColumns describes them to a client.
var rowDefinitions, rowColumns = defineColumns()

func defineColumns() (definitions []rowColumn, described []export.Column) {
	add := func(name string, typ export.ColumnType, level column.Level, cell func(*rowWriter, []byte, *field.Subject, *trace.Span) []byte) {
		described = append(described, export.Column{Name: name, Type: typ})
		definitions = append(definitions, rowColumn{described[len(described)-1], level, cell})
	}
	for _, f := range field.Fixed() {
		typ := typeOf(f)
		add(f.Name, typ, f.Level, func(w *rowWriter, row []byte, s *field.Subject, span *trace.Span) []byte {
			w.values = f.AppendValues(w.values[:0], s, span)
			return appendValues(row, typ, w.values)
		})
	}
	add("is_root", export.Bool, column.Spans, func(_ *rowWriter, row []byte, s *field.Subject, span *trace.Span) []byte {
		return export.AppendBool(export.AppendCell(row, 1), span == &s.Trace.Spans[s.Trace.Root])
	})
	add("trace_start_time", export.Timestamp, column.Traces, func(_ *rowWriter, row []byte, s *field.Subject, _ *trace.Span) []byte {
		return appendTime(row, s.Trace.Start)
	})
	add("start_time", export.Timestamp, column.Spans, func(_ *rowWriter, row []byte, _ *field.Subject, span *trace.Span) []byte {
		return appendTime(row, span.Start)
	})
	add("score", export.JSON, column.Traces, func(_ *rowWriter, row []byte, s *field.Subject, _ *trace.Span) []byte {
		scores, _ := wire.Marshal(s.Scores) // Finite numbers cannot fail.
		return appendJSON(row, scores)
	})
	add("trace_attributes", export.JSON, column.Traces, func(w *rowWriter, row []byte, s *field.Subject, _ *trace.Span) []byte {
		return appendJSON(row, w.attributes.ofTrace(s.Trace))
	})
	add("attributes", export.JSON, column.Spans, func(w *rowWriter, row []byte, s *field.Subject, span *trace.Span) []byte {
		return appendJSON(row, w.attributes.ofSpan(span))
	})
	add("arguments", export.JSON, column.Spans, func(_ *rowWriter, row []byte, _ *field.Subject, span *trace.Span) []byte {
		return appendJSON(row, argumentsJSON(span))
	})
	return definitions, described
}

func typeOf(f *field.Field) export.ColumnType {
	switch {
	case f.List:
		return export.TextList
	case f.Whole:
		return export.Integer
	case f.Type == field.Number:
		return export.Float
	case f.Type == field.Bool:
		return export.Bool
	}
	return export.Text
}

func appendValues(row []byte, typ export.ColumnType, values []column.Value) []byte {
	row = export.AppendCell(row, len(values))
	for _, value := range values {
		switch typ {
		case export.Integer:
			row = export.AppendInteger(row, int64(value.Number))
		case export.Float:
			row = export.AppendFloat(row, value.Number)
		case export.Bool:
			row = export.AppendBool(row, value.Number != 0)
		default: // A Parquet reader refuses a whole file for one text that is not UTF-8.
			text := value.String()
			if !utf8.ValidString(text) {
				text = strings.ToValidUTF8(text, "\uFFFD")
			}
			row = export.AppendText(row, text)
		}
	}
	return row
}

func appendTime(row []byte, at wire.Time) []byte {
	if at == 0 {
		return export.AppendCell(row, 0)
	}
	return export.AppendInteger(export.AppendCell(row, 1), at.Go().UnixMicro())
}

// appendJSON appends a cell of JSON, which is null if the text is nil.
func appendJSON(row, text []byte) []byte {
	if text == nil {
		return export.AppendCell(row, 0)
	}
	return export.AppendText(export.AppendCell(row, 1), text)
}

// rowWriter writes the rows of one page. It reuses its buffers from row to row.
type rowWriter struct {
	row        []byte
	values     []column.Value
	attributes attributeEncoder
	// rootOnly marks the columns whose value for the current trace is too long to repeat.
	rootOnly []bool
}

func newRowWriter() *rowWriter { return &rowWriter{rootOnly: make([]bool, len(rowColumns))} }

// write writes a row for each span of a trace, the root's first.
func (w *rowWriter) write(to io.Writer, s *field.Subject) error {
	t := s.Trace
	w.attributes.beginTrace()
	w.row = w.row[:0]
	for n, c := range rowDefinitions {
		start := len(w.row)
		w.row = c.appendCell(w, w.row, s, &t.Spans[t.Root])
		w.rootOnly[n] = (len(w.row)-start)*len(t.Spans) > maxRepeatedBytes
	}
	_, err := to.Write(w.row)
	for n := 0; n < len(t.Spans) && err == nil; n++ {
		if n != t.Root {
			_, err = to.Write(w.otherRow(s, &t.Spans[n]))
		}
	}
	return err
}

// otherRow encodes the row of a span that is not the root. It is valid until the next.
func (w *rowWriter) otherRow(s *field.Subject, span *trace.Span) []byte {
	w.row = w.row[:0]
	for n, c := range rowDefinitions {
		switch {
		case c.level == column.Spans:
			w.row = c.appendCell(w, w.row, s, span)
		case w.rootOnly[n]:
			w.row = export.AppendCell(w.row, 0)
		default:
			w.row = export.AppendSameCell(w.row)
		}
	}
	return w.row
}
