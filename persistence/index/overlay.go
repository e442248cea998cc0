package index

import "github.com/callboard/callboard/persistence/index/column"

// Overlay is the part of a growing trace's document that is kept in memory: its text and its
// columns. The rest, which is its row, labels and vector, is small and is stored as a segment of
// its own. So each time the trace grows, the bytes written do not depend on its size.
//
// A segment with an overlay is never merged. The overlay is lost when the index is closed, so
// the caller must keep the trace queued until it has replaced the document with a whole one.
type Overlay struct {
	Text  Text
	Spans int
	// AddColumn gives a builder the values of the named column, and AddColumns those of all.
	// They are called only when a query needs them, and may be called concurrently.
	AddColumn  func(b *Builder, name string)
	AddColumns func(b *Builder)
}

// SetOverlay gives the open document an overlay, in place of its text and its values. It must be
// the builder's only document.
func (b *Builder) SetOverlay(overlay *Overlay) {
	b.overlay, b.length, b.spanRows = overlay, overlay.Text.length, uint32(overlay.Spans)
}

// column makes the named column, which has that many rows. It returns nil if none has a value.
func (o *Overlay) column(level column.Level, name string, rows int) *column.Column {
	var b Builder
	o.AddColumn(&b, name)
	values := b.columns[level].byName[name]
	if values == nil {
		return nil
	}
	return values.Column(rows)
}

// directory lists the columns that the document would have if it were stored whole.
func (o *Overlay) directory() *columnDirectory {
	var b Builder
	o.AddColumns(&b)
	return &b.finishColumns().directory
}
