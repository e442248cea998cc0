package spans

import (
	"context"
	"sync"

	"github.com/callboard/callboard/protocol/trace"
)

// traceLocks lets one write at a time hold a trace. A write takes all of its
// traces or none, so writes cannot deadlock.
type traceLocks struct {
	mu   sync.Mutex
	held map[trace.ID]chan struct{} // Closed on release.
}

// lock waits until it can lock all of the traces at once.
func (t *traceLocks) lock(ctx context.Context, ids []trace.ID) (unlock func(), err error) {
	released := make(chan struct{})
	for holder := t.tryLock(ids, released); holder != nil; holder = t.tryLock(ids, released) {
		select {
		case <-holder:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, id := range ids {
			delete(t.held, id)
		}
		close(released)
	}, nil
}

// tryLock takes the traces, or returns the channel of a write that holds one.
func (t *traceLocks) tryLock(ids []trace.ID, released chan struct{}) chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		if holder := t.held[id]; holder != nil {
			return holder
		}
	}
	if len(t.held) == 0 {
		t.held = make(map[trace.ID]chan struct{}, len(ids))
	}
	for _, id := range ids {
		t.held[id] = released
	}
	return nil
}
