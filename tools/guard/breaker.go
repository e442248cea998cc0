// Package guard protects tenants from slow work, with circuit breakers for each project
// and a fair scheduler for the processors. It imports only protocol.
package guard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/callboard/callboard/protocol/fault"
)

// Backend names a kind of work that has its own circuit breaker in each project.
type Backend string

// The backends.
const (
	Search     Backend = "search"
	Analytics  Backend = "analytics"
	Previews   Backend = "previews"
	Embeddings Backend = "embeddings"
	Model      Backend = "model"
)

// Backends lists the backends.
var Backends = []Backend{Search, Analytics, Previews, Embeddings, Model}

const (
	failuresToOpen = 5
	// OpenFor is how long an open breaker refuses calls before it lets one try.
	OpenFor = 10 * time.Second
)

// Breakers holds one project's circuit breakers. The zero value is ready, and safe for
// concurrent use.
type Breakers struct {
	mu     sync.Mutex
	byName map[Backend]*breaker
}

// breaker is a circuit breaker that remembers when it opened, to say when to retry.
type breaker struct {
	*gobreaker.CircuitBreaker[struct{}]
	openedAt atomic.Int64
}

// Guard runs work unless the backend's breaker is open. Timeouts and failures
// count against the backend; the caller's own mistakes, cancellations and time
// that ran out in the scheduler's queue do not.
func (b *Breakers) Guard(ctx context.Context, name Backend, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err // The backend is not to blame.
	}
	guard := b.breakerFor(name)
	_, err := guard.Execute(func() (_ struct{}, err error) {
		if err = work(); err != nil && ctx.Err() != nil && !errors.Is(err, errQueued) {
			err = ctx.Err()
		}
		return struct{}{}, err
	})
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		wait := time.Until(time.Unix(0, guard.openedAt.Load()).Add(OpenFor))
		return fault.Retry(max(wait, time.Second), "The %s backend has failed repeatedly for this project and is resting. Other tools still work.", name)
	}
	return err
}

// States gives "closed", "half-open" or "open" for each backend that has been used.
func (b *Breakers) States() map[Backend]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	states := make(map[Backend]string, len(b.byName))
	for name, guard := range b.byName {
		states[name] = guard.State().String()
	}
	return states
}

// breakerFor returns a backend's breaker, and creates it on first use.
func (b *Breakers) breakerFor(name Backend) *breaker {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byName[name] == nil {
		if b.byName == nil {
			b.byName = map[Backend]*breaker{}
		}
		b.byName[name] = newBreaker()
	}
	return b.byName[name]
}

func newBreaker() *breaker {
	guard := &breaker{}
	guard.CircuitBreaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     OpenFor,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= failuresToOpen },
		IsExcluded:  isCallerError,
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateOpen {
				guard.openedAt.Store(time.Now().UnixNano())
			}
		},
	})
	return guard
}

// isCallerError reports whether an error says nothing about the backend's health.
func isCallerError(err error) bool {
	if err == nil {
		return false
	}
	code := fault.Public(err).Code
	return errors.Is(err, context.Canceled) || errors.Is(err, errQueued) || code != fault.Timeout && code != fault.Unavailable && code != fault.Internal
}
