// Package gate counts the requests that are being served, so that a shutdown can refuse
// new ones and wait for the rest. It imports nothing of the project.
package gate

import "sync"

// Gate counts requests in progress, and admits new ones until it is closed. It is safe for
// concurrent use. The zero value is open.
type Gate struct {
	active sync.WaitGroup
	mu     sync.Mutex
	closed bool
}

// Enter reports whether a request may start. If so, Leave must follow.
func (g *Gate) Enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.active.Add(1)
	}
	return !g.closed
}

// Leave ends a request.
func (g *Gate) Leave() { g.active.Done() }

// Close lets no more in, and returns a channel that is closed when the last has left.
func (g *Gate) Close() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	empty := make(chan struct{})
	go func() {
		g.active.Wait()
		close(empty)
	}()
	return empty
}
