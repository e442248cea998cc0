package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// MaxRetryTime is how long one request is tried again.
const MaxRetryTime = 5 * time.Minute

// BusyError means that the server is overloaded, and the request should be sent again after
// Wait.
type BusyError struct {
	Wait   time.Duration
	Reason string
}

func (e *BusyError) Error() string { return e.Reason }

// busyError returns a BusyError if the response's status asks for a retry, and otherwise nil.
func (c *connection) busyError(response *http.Response, message string) error {
	if code := response.StatusCode; code == http.StatusTooManyRequests || code >= http.StatusBadGateway && code <= http.StatusGatewayTimeout {
		return &BusyError{retryAfter(response.Header.Get("Retry-After")), cmp.Or(message, c.base+" answered "+response.Status)}
	}
	return nil
}

// retryAfter reads seconds or a date, and gives at least a second.
func retryAfter(header string) time.Duration {
	seconds, _ := strconv.ParseInt(header, 10, 32)
	date, _ := http.ParseTime(header)
	return max(time.Second, time.Duration(seconds)*time.Second, time.Until(date))
}

// Retrier repeats the requests of one command while the server is busy or restarting. It may
// be used concurrently.
type Retrier struct {
	// OnRetry is called, concurrently, with the reason for each retry.
	OnRetry func(reason error)

	// reached is set once the server has answered. From then on a connection error may be a
	// restart, and is retried.
	reached atomic.Bool
	backoff sharedBackoff
}

// Do calls request until it succeeds, its error is final, or MaxRetryTime has passed.
func (r *Retrier) Do(ctx context.Context, request func() error) error {
	for start := time.Now(); ; {
		if err := r.backoff.wait(ctx); err != nil {
			return err
		}
		err := request()
		lost := errors.Is(err, ErrUnreachable)
		if !lost {
			r.reached.Store(true)
		}
		busy, again := errors.AsType[*BusyError](err)
		if lost && r.reached.Load() {
			busy, again = &BusyError{Wait: time.Second}, true
		}
		if !again || ctx.Err() != nil || time.Since(start) > MaxRetryTime {
			return err
		}
		r.backoff.extend(busy.Wait)
		r.OnRetry(err)
	}
}

// sharedBackoff delays all requests together, since Retry-After applies to the server and not
// to one request.
type sharedBackoff struct {
	mu    sync.Mutex
	until time.Time
}

func (p *sharedBackoff) extend(wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.until) {
		p.until = until
	}
}

func (p *sharedBackoff) wait(ctx context.Context) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		left := time.Until(p.until)
		p.mu.Unlock()
		if left <= 0 {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(left):
		}
	}
	return ctx.Err()
}
