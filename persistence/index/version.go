package index

import (
	"slices"

	"github.com/callboard/callboard/protocol/trace"
)

// Version identifies the code that derives a document from a trace. Each segment records
// it, and the segments of an earlier version are rebuilt in the background. Raise it with
// any change that stored traces should benefit from: another field, a corrected token
// count or price, or a different reading of text.
const Version = 1

// Outdated reports whether an earlier version derived the segment. One of version 0 has no
// span rows and no columns beyond those of its header.
func (s *Segment) Outdated() bool { return s.Version < Version }

// Outdated reports whether any segment has yet to be rebuilt.
func (m Manifest) Outdated() bool {
	return slices.ContainsFunc(m.Segments, func(s segmentInfo) bool { return s.Version < Version })
}

// OutdatedCount returns how many of the view's traces are in outdated segments.
func (v *View) OutdatedCount() (count int) {
	for _, part := range v.Parts {
		if part.Outdated() {
			count += part.live
		}
	}
	return count
}

// OutdatedTraces returns the next traces to derive again: up to maxTraces of them, with
// about maxTokens of text. The newest come first, since most questions are about them.
func (v *View) OutdatedTraces(maxTraces, maxTokens int) (ids []trace.ID) {
	var newest *Part
	for n := range v.Parts {
		part := &v.Parts[n]
		if part.Outdated() && part.live > 0 && (newest == nil || part.extents[Start].Max > newest.extents[Start].Max) {
			newest = part
		}
	}
	if newest == nil {
		return nil
	}
	for _, doc := range slices.Backward(newest.appendLive(nil)) {
		if len(ids) == maxTraces || maxTokens <= 0 {
			break
		}
		ids = append(ids, newest.Trace[doc])
		maxTokens -= int(newest.length[doc])
	}
	return ids
}
