package query

import (
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/field"
)

// Batch is the selected rows of one segment. It and its Rows are valid until the visitor returns,
// and must not be changed. The columns that it returns may be kept.
type Batch struct {
	Part  *index.Part
	Level column.Level
	// Rows are documents or span rows, in ascending order. There is at least one.
	Rows []uint32
	// All means that Rows is every row of the segment.
	All bool

	source *segmentSource
	window *keyWindow
}

// Column returns a field's column, at the field's own level. It is right for the batch's rows,
// for their traces and for their spans, and none of those is Unstored: it reads the traces for
// such values. A segment that has yet to be rebuilt has null for the fields outside its header.
func (b *Batch) Column(f *field.Field) (*column.Column, error) {
	if err := b.source.reader.lookForKey(b.source.ctx, b.window, f); err != nil {
		return nil, err
	}
	c, err := b.source.stored(f)
	if err != nil || c.UnstoredCode() == 0 {
		return c, err
	}
	return b.source.resolve(f, c, b.rowsAt(f.Level), maxColumnText)
}

// StoredColumn returns a field's column as Column does, but never reads a trace, so any row may
// be Unstored.
func (b *Batch) StoredColumn(f *field.Field) (*column.Column, error) { return b.source.stored(f) }

// rowsAt returns the batch's rows, or their traces, or their spans.
func (b *Batch) rowsAt(level column.Level) []uint32 {
	switch level {
	case b.Level:
		return b.Rows
	case column.Traces:
		return column.DocsOf(b.Part.SpanEnds, b.Rows)
	}
	return column.AppendSpanRows(nil, b.Part.SpanEnds, b.Rows)
}

// SpanEnds says that the span rows of document d are those from SpanEnds[d-1] up to SpanEnds[d].
func (b *Batch) SpanEnds() []uint32 { return b.source.SpanEnds() }

// SpanDocs returns the document of each span row.
func (b *Batch) SpanDocs() []uint32 { return b.Part.SpanDocs() }
