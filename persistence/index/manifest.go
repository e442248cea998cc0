package index

import (
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// Manifest is the stored list of a project's segments. It is small, so it answers
// some questions without the index being loaded.
type Manifest struct {
	Next     uint64        `json:"next"`
	Segments []segmentInfo `json:"segments"`
	// Garbage is segments that have left the list. The next commit deletes them, by
	// when each reader that knew them holds a snapshot.
	Garbage []segmentInfo `json:"garbage"`
	// Unpriced is the models with the most unpriced calls, so that status can name them.
	Unpriced []UnpricedModel `json:"unpriced,omitempty"`
}

// segmentInfo is the manifest's description of one segment.
type segmentInfo struct {
	ID      uint64 `json:"id"`
	Blocks  int    `json:"blocks"`
	Size    int    `json:"size"`
	Space   Space  `json:"space"`
	Version int    `json:"version,omitzero"`
	// Unembedded counts the live documents that have no vector.
	Unembedded int `json:"unembedded,omitzero"`
}

func (p *Part) info() segmentInfo {
	return segmentInfo{p.id, p.blockCount(), p.size, p.space, p.Version, p.unembedded}
}

// ReadManifest reads a project's manifest. It returns the zero Manifest for a project with
// no index yet.
func ReadManifest(r persistence.Reader, project ident.ID) (Manifest, error) {
	manifest, _, err := persistence.Load[Manifest](r, persistence.Manifest.Key(project))
	return manifest, err
}

// Embedded reports whether every trace has a vector in the space.
func (m Manifest) Embedded(space Space) bool {
	return !slices.ContainsFunc(m.Segments, func(s segmentInfo) bool { return s.lacksVectors(space) })
}

// Embedded reports whether every trace has a vector in the space. The index must have been
// loaded.
func (x *Index) Embedded(space Space) bool {
	x.partsMu.RLock()
	defer x.partsMu.RUnlock()
	return !slices.ContainsFunc(x.parts, func(p Part) bool { return p.info().lacksVectors(space) })
}

func (s segmentInfo) lacksVectors(space Space) bool {
	return s.Unembedded > 0 || !space.Compatible(s.Space)
}
