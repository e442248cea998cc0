package index

// Overlay is the part of a growing trace's document that is kept in memory. The rest, which is
// its row, labels and vector, is small and is stored as a segment of its own. So each time the
// trace grows, the bytes written do not depend on its size.
//
// A segment with an overlay is never merged. The overlay is lost when the index is closed, so
// the caller must keep the trace queued until it has replaced the document with a whole one.
type Overlay struct {
	Text Text
}

// SetOverlay gives the open document an overlay in place of any calls of Text. It must be the
// builder's only document.
func (b *Builder) SetOverlay(overlay *Overlay) {
	b.overlay, b.length = overlay, overlay.Text.length
}
