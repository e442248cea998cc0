package workspace

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// Traces smaller than minCachedBytes are decoded by each reader, and not counted.
	minCachedBytes = 1 << 20
	// Recently read traces stay in memory for cachedFor, up to cacheBytes, or with those that
	// are growing, up to cacheBytesWithGrowing.
	cacheBytesWithGrowing = 224 << 20
	cacheBytes            = 96 << 20
	cachedFor             = 20 * time.Second
	// decodedBytes bounds the large traces in memory, whether in use or cached. None
	// counts for more than half, so that any two can be compared.
	decodedBytes = 320 << 20
)

// traceCache shares decoded large traces between readers, and bounds their memory. All
// readers of a trace share one reference-counted copy, and one that is read page by page
// is kept between pages. It cannot go stale: an entry is found by the trace's revision,
// which the caller has just read from the store. The zero value is ready to use.
//
// The fields used and changed form a weighted semaphore. Unlike semaphore.Weighted it
// does not serve waiters in order: a reader that holds one trace and needs a second
// would otherwise queue behind a waiter that needs the first one's memory.
type traceCache struct {
	mu      sync.Mutex
	entries map[revision]*cacheEntry
	used    int           // The entries' total weight.
	changed chan struct{} // Closed when waiters should try again. Nil if there are none.
	recent  []*cacheEntry // Each holds a reference. The most recently used is last.
	expiry  *time.Timer
}

// revision identifies one state of one trace.
type revision struct {
	project ident.ID
	trace   trace.ID
	last    wire.Time
}

// sameTrace reports whether an entry holds any revision of the same trace.
func (r revision) sameTrace(e *cacheEntry) bool {
	return e.key.project == r.project && e.key.trace == r.trace
}

// cacheEntry is one shared trace. It counts against decodedBytes while refs is positive.
type cacheEntry struct {
	cache   *traceCache
	key     revision
	size    int
	refs    int
	decoded *trace.Trace // Nil while the first reader is decoding it.

	// These are set by keep.
	growing *growingTrace // Nil unless the trace is growing.
	keptAt  time.Time
}

// weight returns what a trace of that size counts against decodedBytes.
func weight(size int) int { return min(size, decodedBytes/2) }

// acquire returns a reference to a trace, which the caller must release. If the trace is
// not in memory, it waits for space and calls decode. It does all waiting inside yield.
func (c *traceCache) acquire(ctx context.Context, key revision, size int, yield func(wait func()), decode func() (*trace.Trace, error)) (*cacheEntry, error) {
	entry, retry := c.tryAcquire(key, size)
	if entry == nil {
		yield(func() {
			for entry == nil {
				select {
				case <-retry:
					entry, retry = c.tryAcquire(key, size)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	if entry == nil {
		return nil, ctx.Err()
	}
	if entry.decoded == nil {
		if err := entry.fill(decode); err != nil {
			return nil, err
		}
	}
	return entry, nil
}

// tryAcquire returns a reference to an entry, or else a channel that is closed when it
// is worth trying again. If the entry is new, the caller must fill it.
func (c *traceCache) tryAcquire(key revision, size int) (*cacheEntry, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry != nil && entry.decoded != nil {
		entry.refs++
		return entry, nil
	}
	if entry == nil && c.used+weight(size) > decodedBytes {
		c.evictOldest(len(c.recent))
	}
	if entry != nil || c.used+weight(size) > decodedBytes {
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		return nil, c.changed
	}
	if c.entries == nil {
		c.entries = map[revision]*cacheEntry{}
	}
	entry = &cacheEntry{cache: c, key: key, size: size, refs: 1}
	c.entries[key] = entry
	c.used += weight(size)
	return entry, nil
}

// fill decodes a new entry's trace and hands it to those waiting for it. If decode fails
// or panics, the entry is released, and the next reader tries for itself.
func (e *cacheEntry) fill(decode func() (*trace.Trace, error)) (err error) {
	var decoded *trace.Trace
	defer func() {
		e.cache.mu.Lock()
		defer e.cache.mu.Unlock()
		e.decoded = decoded
		if decoded == nil {
			e.cache.unref(e)
		}
		e.cache.wakeWaiters()
	}()
	decoded, err = decode()
	return err
}

// release gives back a reference that acquire returned.
func (e *cacheEntry) release() {
	e.cache.mu.Lock()
	defer e.cache.mu.Unlock()
	e.cache.unref(e)
}

// unref drops a reference, and frees the entry's memory with the last. It wakes waiters
// either way, since they can evict an entry that only recent refers to. c.mu is held.
func (c *traceCache) unref(e *cacheEntry) {
	e.refs--
	if e.refs == 0 {
		delete(c.entries, e.key)
		c.used -= weight(e.size)
	}
	c.wakeWaiters()
}

// wakeWaiters makes each waiting acquire try again. c.mu is held.
func (c *traceCache) wakeWaiters() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// keep holds an acquired trace in memory for a while after its readers have released it,
// in place of any other revision. The newest is kept whatever its size. growing may be nil.
func (c *traceCache) keep(entry *cacheEntry, growing *growingTrace) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.refs++
	entry.growing, entry.keptAt = growing, time.Now()
	if at := slices.IndexFunc(c.recent, entry.key.sameTrace); at >= 0 {
		c.unref(c.recent[at])
		c.recent = slices.Delete(c.recent, at, at+1)
	}
	c.recent = append(c.recent, entry)
	c.evictOldest(min(c.excess(), len(c.recent)-1))
	if c.expiry == nil {
		c.expiry = time.AfterFunc(cachedFor, c.evictExpired)
	}
}

// excess returns how many of the oldest traces must go for the rest to fit. c.mu is held.
func (c *traceCache) excess() int {
	total, ordinary := 0, 0
	for n, entry := range slices.Backward(c.recent) {
		total += entry.size
		if entry.growing == nil {
			ordinary += entry.size
		}
		if total > cacheBytesWithGrowing || ordinary > cacheBytes {
			return n + 1
		}
	}
	return 0
}

// growingTrace returns what the revisions of a kept trace share, or nil if it is not growing.
func (c *traceCache) growingTrace(key revision) *growingTrace {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.recent, key.sameTrace); at >= 0 {
		return c.recent[at].growing
	}
	return nil
}

// evictExpired stops keeping the traces that have not been read for cachedFor, and sets the
// timer for the next.
func (c *traceCache) evictExpired() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.recent) > 0 && time.Since(c.recent[0].keptAt) >= cachedFor {
		c.evictOldest(1)
	}
	if len(c.recent) == 0 {
		c.expiry = nil
	} else {
		c.expiry = time.AfterFunc(cachedFor-time.Since(c.recent[0].keptAt), c.evictExpired)
	}
}

// evictOldest stops keeping the n least recently used traces. c.mu is held.
func (c *traceCache) evictOldest(n int) {
	for _, entry := range c.recent[:n] {
		c.unref(entry)
	}
	c.recent = slices.Delete(c.recent, 0, n)
}

// evictAll stops keeping any trace. Those that are in use stay until they are released.
func (c *traceCache) evictAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expiry != nil {
		c.expiry.Stop()
		c.expiry = nil
	}
	c.evictOldest(len(c.recent))
}
