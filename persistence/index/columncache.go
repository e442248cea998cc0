package index

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// The cache holds up to maxCacheBytes, and at most a third of the process's memory limit.
	maxCacheBytes = 256 << 20
	// cacheEntryBytes is what the bookkeeping of an entry counts for.
	cacheEntryBytes = 512
)

// sharedCache holds the decoded columns of every project.
var sharedCache = newColumnCache(func() int { return int(min(maxCacheBytes, debug.SetMemoryLimit(-1)/3)) })

// columnCache is a least-recently-used cache of what has been decoded from segments, bounded in
// bytes. An entry cannot go stale: its key is the identity of a Segment in memory, which is
// immutable, and not a project's id and a segment's number, which a restore can use again.
type columnCache struct {
	capacity func() int

	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, cacheValue]
	bytes   int
}

type cacheKey struct {
	owner *cacheOwner
	cacheName
}

// cacheName identifies an entry among those of one segment.
type cacheName struct {
	kind uint8
	name string
}

// The kinds of cacheName.
const (
	cachedDirectory = iota
	cachedSpanDocs
	cachedColumn
)

type cacheValue struct {
	value any
	bytes int
}

// cacheOwner lists the entries of one segment. The cache's mutex guards it.
type cacheOwner struct{ names map[cacheName]bool }

// segmentCache is one segment's part of a cache. The cache does not refer to it, so it becomes
// garbage with the segment, and its entries are then removed.
type segmentCache struct {
	cache *columnCache
	owner *cacheOwner
}

func newColumnCache(capacity func() int) *columnCache {
	c := &columnCache{capacity: capacity}
	// The only error is for a size that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(key cacheKey, evicted cacheValue) {
		c.bytes -= evicted.bytes
		delete(key.owner.names, key.cacheName)
	})
	return c
}

func (c *columnCache) forSegment() *segmentCache {
	s := &segmentCache{c, &cacheOwner{map[cacheName]bool{}}}
	runtime.AddCleanup(s, c.removeAll, s.owner)
	return s
}

func (c *columnCache) removeAll(owner *cacheOwner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range owner.names {
		c.entries.Remove(cacheKey{owner, name})
	}
}

func (c *columnCache) get(key cacheKey) (cacheValue, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

// add stores a value, unless the key has one, and evicts entries until the cache fits.
func (c *columnCache) add(key cacheKey, value cacheValue) {
	capacity := c.capacity()
	c.mu.Lock()
	defer c.mu.Unlock()
	if value.bytes > capacity || c.entries.Contains(key) {
		return
	}
	c.entries.Add(key, value)
	key.owner.names[key.cacheName] = true
	c.bytes += value.bytes
	for c.bytes > capacity {
		c.entries.RemoveOldest()
	}
}

// cached returns a segment's entry, and calls load if there is none. Callers that miss at the
// same time each load it.
func cached[T interface{ Size() int }](s *segmentCache, name cacheName, load func() (T, error)) (T, error) {
	key := cacheKey{s.owner, name}
	if found, ok := s.cache.get(key); ok {
		return found.value.(T), nil
	}
	value, err := load()
	if err == nil {
		s.cache.add(key, cacheValue{value, cacheEntryBytes + len(name.name) + value.Size()})
	}
	runtime.KeepAlive(s) // Its cleanup must not run before the entry is added.
	return value, err
}
