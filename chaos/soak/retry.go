package soak

import (
	"context"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
)

const (
	// retryTimeout is how long a server that could work may take to recover from anything.
	retryTimeout  = time.Minute
	retryInterval = 100 * time.Millisecond
)

// retry repeats an attempt until it returns nil, or returns the last error after retryTimeout of
// uptime. The time of a disk fault does not count, since ingest is refused for all of it.
func (r *run) retry(ctx context.Context, attempt func() error) error {
	return r.retryWithTimeline(ctx, func() checks.Timeline { return r.timeline().WithDiskFaults() }, attempt)
}

// retryWithTimeline repeats an attempt like retry, counting the uptime of the given timeline.
func (r *run) retryWithTimeline(ctx context.Context, timeline func() checks.Timeline, attempt func() error) error {
	for began := r.now(); ; {
		err := attempt()
		if err == nil || timeline().Exceeded(r.since(began), retryTimeout) {
			return err
		}
		if !sleep(ctx, retryInterval) {
			return context.Cause(ctx)
		}
	}
}

// retryUntilDefinite repeats a request until its outcome is definite.
func (r *run) retryUntilDefinite(ctx context.Context, request func() reply) (got reply, err error) {
	err = r.retry(ctx, func() error {
		got = request()
		if got.Outcome.Unknown() {
			return checks.ServerSurvives.Violatedf("after trying for %v, %s still got %q: %.300s", retryTimeout, got.Name, got.Outcome, got.Reply)
		}
		return nil
	})
	return got, err
}

// expectOutcome repeats a request until its outcome is definite, and fails unless it is the wanted
// one.
func (r *run) expectOutcome(ctx context.Context, want checks.Outcome, request func() reply) (reply, error) {
	got, err := r.retryUntilDefinite(ctx, request)
	if err != nil {
		return got, err
	}
	got.Want = want
	return got, checks.Outcomes([]checks.Call{got.Call})
}

// expectOK repeats a request until its outcome is definite, and fails unless it is OK.
func (r *run) expectOK(ctx context.Context, request func() reply) (reply, error) {
	return r.expectOutcome(ctx, checks.OK, request)
}
