package workspace

import "context"

const (
	// buildMemoryBytes bounds the spans, of all projects, that are being made into segments,
	// or decoded by a writer because their trace is at its size limit.
	buildMemoryBytes = 160 << 20
	// No build counts for more than largestBuild, which leaves room for ordinary ones beside
	// it, and one under smallBuild never waits.
	largestBuild = 96 << 20
	smallBuild   = 1 << 20
)

// ReserveBuildMemory waits until there is memory to index that many bytes of spans. It
// must not be called inside RunFair. Unless it fails, the caller must call release.
func (w *Workspace) ReserveBuildMemory(ctx context.Context, size int) (release func(), err error) {
	if size < smallBuild {
		return func() {}, nil
	}
	share := int64(min(size, largestBuild))
	return func() { w.services.buildMemory.Release(share) }, w.services.buildMemory.Acquire(ctx, share)
}

// reserveWriterMemory reserves memory for a writer, which decodes its own copy of a trace.
// For a large trace it first empties the cache.
func (w *Workspace) reserveWriterMemory(ctx context.Context, size int) (release func(), err error) {
	if size > cacheBytes {
		w.services.cache.evictAll()
	}
	return w.ReserveBuildMemory(ctx, size)
}
