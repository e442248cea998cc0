package spans

import (
	"context"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/trace"
)

// CatchUp makes every queued task due at once, and waits until the indexer has processed
// each write that was acknowledged before the call. It reports false if maxWait passed
// first.
func (b *Backlog) CatchUp(ctx context.Context, maxWait time.Duration) (bool, error) {
	if err := b.load(ctx); err != nil {
		return false, err
	}
	b.mu.Lock()
	b.enqueueDue(time.Now())
	seq := b.lastSeq
	hurry := b.urgentSeq < seq && len(b.waiting) > 0
	b.urgentSeq = seq
	b.mu.Unlock()
	if hurry {
		b.wake()
	}
	return b.await(ctx, maxWait, func() bool { return b.oldestSeq() > seq })
}

// Has reports whether a trace's derived data is out of date.
func (b *Backlog) Has(ctx context.Context, id trace.ID) (bool, error) {
	if err := b.load(ctx); err != nil {
		return false, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.enqueueDue(time.Now())
	return b.byTrace[id] != nil || slices.ContainsFunc(b.running, func(t *Task) bool { return t.Trace == id }), nil
}

// AwaitLag waits until the indexer is less than limit behind. It reports false if
// maxWait ran out first.
func (b *Backlog) AwaitLag(ctx context.Context, limit, maxWait time.Duration) (bool, error) {
	return b.await(ctx, maxWait, func() bool { return b.lag() < limit })
}

// Lag returns how long the oldest task has been due, and how many there are.
func (b *Backlog) Lag() (lag time.Duration, tasks int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lag(), len(b.running) + len(b.waiting)
}

func (b *Backlog) lag() time.Duration {
	now := time.Now()
	for _, tasks := range [...][]*Task{b.running, b.waiting} {
		for _, task := range tasks {
			if task.due.Before(now) {
				return now.Sub(task.due)
			}
		}
	}
	return 0
}

// await waits until done reports true, or reports false after maxWait. It calls done under
// the lock, at once and whenever tasks have finished.
func (b *Backlog) await(ctx context.Context, maxWait time.Duration, done func() bool) (bool, error) {
	var timeout <-chan time.Time
	for {
		b.mu.Lock()
		finished, progress := done(), b.progress
		b.mu.Unlock()
		if finished {
			return true, nil
		}
		if timeout == nil {
			timeout = time.After(maxWait)
		}
		select {
		case <-progress:
		case <-timeout:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
