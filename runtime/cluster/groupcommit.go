package cluster

import (
	"sync"
	"time"
)

// groupCommit lets many callers share one run of a function. Each gets the result of a run
// that began after it joined. One runs at a time.
type groupCommit struct {
	do func() error
	// spacing is the least time from the end of one run to the start of the next.
	spacing time.Duration
	// linger is the most that a run waits for the last one's callers to come back, and
	// it waits no longer than that one took. Otherwise busy callers settle into two
	// groups that take turns, and each waits for two runs. A lone caller never waits.
	linger time.Duration

	mu      sync.Mutex
	next    *commitBatch
	running bool
}

type commitBatch struct {
	joined, expected int
	full, done       chan struct{}
	err              error
}

func (r *groupCommit) join() error {
	r.mu.Lock()
	next := r.nextBatch()
	if next.joined++; next.joined == next.expected {
		close(next.full)
	}
	if !r.running {
		r.running = true
		go r.run()
	}
	r.mu.Unlock()
	<-next.done
	return next.err
}

// nextBatch needs the lock.
func (r *groupCommit) nextBatch() *commitBatch {
	if r.next == nil {
		r.next = &commitBatch{full: make(chan struct{}), done: make(chan struct{})}
	}
	return r.next
}

func (r *groupCommit) run() {
	for current := r.take(); current != nil; current = r.take() {
		began := time.Now()
		current.err = r.do()
		full := r.expect(current.joined)
		close(current.done)
		select {
		case <-full:
		case <-time.After(min(time.Since(began), r.linger)):
		}
		time.Sleep(r.spacing)
	}
}

// take ends the running if nobody waits.
func (r *groupCommit) take() *commitBatch {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.nextBatch()
	if r.next, r.running = nil, current.joined > 0; !r.running {
		return nil
	}
	return current
}

// expect returns a channel that is closed once that many more have joined.
func (r *groupCommit) expect(callers int) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.nextBatch()
	next.expected = next.joined + callers
	return next.full
}
