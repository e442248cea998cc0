package cluster

import (
	"sync"
	"time"
)

// groupCommit lets many callers share one run of a function, as a database shares one fsync.
// Each gets the result of a run that began after it joined. One runs at a time.
type groupCommit struct {
	do func() error
	// linger is the most that a run waits for the last one's callers to come back, and
	// it waits no longer than that one took. Otherwise busy callers settle into two
	// groups that take turns, and each waits for two runs. A lone caller never waits.
	linger time.Duration

	mu      sync.Mutex
	next    *commitBatch
	running bool
}

// commitBatch is the callers that share one run. Full is closed when the expected number have
// joined, and done when err is set.
type commitBatch struct {
	joined, expected int
	full, done       chan struct{}
	err              error
}

// join waits for the next run, and returns its result.
func (g *groupCommit) join() error {
	g.mu.Lock()
	next := g.nextBatch()
	next.joined++
	if next.joined == next.expected {
		close(next.full)
	}
	if !g.running {
		g.running = true
		go g.run()
	}
	g.mu.Unlock()
	<-next.done
	return next.err
}

// nextBatch returns the batch that new callers join. The caller holds mu.
func (g *groupCommit) nextBatch() *commitBatch {
	if g.next == nil {
		g.next = &commitBatch{full: make(chan struct{}), done: make(chan struct{})}
	}
	return g.next
}

// run serves one batch after another, until no caller waits.
func (g *groupCommit) run() {
	for current := g.take(); current != nil; current = g.take() {
		began := time.Now()
		current.err = g.do()
		full := g.expect(current.joined)
		close(current.done)
		select {
		case <-full:
		case <-time.After(min(time.Since(began), g.linger)):
		}
	}
}

// take removes and returns the next batch. If that is empty, it clears running and returns
// nil.
func (g *groupCommit) take() *commitBatch {
	g.mu.Lock()
	defer g.mu.Unlock()
	current := g.nextBatch()
	g.next, g.running = nil, current.joined > 0
	if !g.running {
		return nil
	}
	return current
}

// expect returns a channel that is closed once that many more have joined.
func (g *groupCommit) expect(callers int) <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := g.nextBatch()
	next.expected = next.joined + callers
	return next.full
}
