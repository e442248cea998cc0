package workspace

import "context"

const (
	// buildMemoryBytes bounds the spans, of all projects, that are being made into
	// segments, or weighed because their trace is full.
	buildMemoryBytes = 160 << 20
	// No build counts for more than largestBuild, which leaves room for ordinary
	// ones beside it, and one under smallBuild waits for nobody.
	largestBuild = 96 << 20
	smallBuild   = 1 << 20
)

// ReserveBuildMemory waits until there is memory to index spans of that weight. It must
// not be called in a turn, and unless it fails, release must follow.
func (w *Workspace) ReserveBuildMemory(ctx context.Context, weight int) (release func(), err error) {
	if weight < smallBuild {
		return func() {}, nil
	}
	share := int64(min(weight, largestBuild))
	return func() { w.services.buildMemory.Release(share) }, w.services.buildMemory.Acquire(ctx, share)
}

// reserveWriterMemory is for a writer, which decodes a copy of its own. The cache makes way for a large one.
func (w *Workspace) reserveWriterMemory(ctx context.Context, weight int) (release func(), err error) {
	if weight > cacheBytes {
		w.services.cache.evictAll()
	}
	return w.ReserveBuildMemory(ctx, weight)
}
