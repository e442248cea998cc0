package actors

import (
	"maps"
	"slices"
	"sync"
)

// registry is a concurrent map in which callers find actors without sending a message.
// Its values never change. The zero value is empty.
//
// An entry of a sync.Map would take three times the memory, and there is one for each session.
type registry[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]*V
}

// get returns nil for a key that is not there.
func (r *registry[K, V]) get(key K) *V {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.entries[key]
}

func (r *registry[K, V]) put(key K, value *V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[K]*V{}
	}
	r.entries[key] = value
}

func (r *registry[K, V]) remove(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.entries, key)
}

func (r *registry[K, V]) keys() []K {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Keys(r.entries))
}

func (r *registry[K, V]) values() []*V {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.entries))
}
