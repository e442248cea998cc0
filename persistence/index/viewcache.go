package index

import "sync"

// viewCache holds values that were computed from all the rows of a view. Each commit starts an
// empty one, so it keeps no text of a deleted trace.
type viewCache struct {
	mu sync.Mutex
	// live counts the documents that the values are of. It falls as traces expire.
	live   int
	values map[string]any
}

// Cached returns the value that compute gave for a key and a view with the same rows, or else calls
// it. Callers share the value, so they must not change it. An error is not cached.
func Cached[T any](v *View, key string, compute func() (T, error)) (T, error) {
	live := 0
	for n := range v.Parts {
		live += v.Parts[n].live
	}
	c := v.cache
	c.mu.Lock()
	value, found := c.values[key].(T)
	found = found && c.live == live
	c.mu.Unlock()
	if found {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil || c.live != live {
		c.values, c.live = map[string]any{}, live
	}
	c.values[key] = value
	return value, nil
}
