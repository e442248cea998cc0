// Package backoff spaces out the retries of work that keeps failing. It imports only the
// standard library, and lies in persistence because that is the lowest layer to use it.
package backoff

import (
	"context"
	"time"
)

// Backoff is an exponential back-off: each failure in a row doubles the delay before the
// next try. The zero value has seen no failure. It is not safe for concurrent use.
type Backoff struct {
	delay   time.Duration
	retryAt time.Time
}

// Fail records a failure, and returns when to try again. The delay is twice the last
// one, but at least shortest, and never more than longest.
func (b *Backoff) Fail(shortest, longest time.Duration) time.Time {
	b.delay = min(max(2*b.delay, shortest), longest)
	b.retryAt = time.Now().Add(b.delay)
	return b.retryAt
}

// Sleep records a failure as Fail does, and waits until it is time to try again or ctx ends.
func (b *Backoff) Sleep(ctx context.Context, shortest, longest time.Duration) error {
	select {
	case <-time.After(time.Until(b.Fail(shortest, longest))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Reset records a success, so that the next failure has the shortest delay.
func (b *Backoff) Reset() { *b = Backoff{} }

// Failing reports whether there has been a failure since the last Reset.
func (b *Backoff) Failing() bool { return b.delay > 0 }

// Waiting reports whether it is still too early to try again, and until when.
func (b *Backoff) Waiting() (until time.Time, waiting bool) {
	return b.retryAt, time.Now().Before(b.retryAt)
}
