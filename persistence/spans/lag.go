package spans

import (
	"context"
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/trace"
)

// CatchUp hurries the indexer, and waits until it has passed every write that was
// acknowledged before the call. It reports false if patience ran out first.
func (b *Backlog) CatchUp(ctx context.Context, patience time.Duration) (bool, error) {
	if err := b.load(ctx); err != nil {
		return false, err
	}
	b.mu.Lock()
	b.enqueueDue(time.Now())
	ticket := b.lastSeq
	hurry := b.urgentSeq < ticket && len(b.waiting) > 0
	b.urgentSeq = ticket
	b.mu.Unlock()
	if hurry {
		b.wake()
	}
	return b.await(ctx, patience, func() bool { return b.oldestSeq() > ticket })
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
// patience ran out first.
func (b *Backlog) AwaitLag(ctx context.Context, limit, patience time.Duration) (bool, error) {
	return b.await(ctx, patience, func() bool { return b.lag() < limit })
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

// await calls done under the lock, now and whenever tasks have finished.
func (b *Backlog) await(ctx context.Context, patience time.Duration, done func() bool) (bool, error) {
	var timeout <-chan time.Time
	for {
		b.mu.Lock()
		finished, moved := done(), b.progress
		b.mu.Unlock()
		if finished {
			return true, nil
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-moved:
		case <-timeout:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
