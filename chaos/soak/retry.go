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

// retry repeats an attempt until it returns nil. When patience runs out it returns the last error.
// The time of a disk fault does not count, since ingest is refused for all of it.
func (r *run) retry(ctx context.Context, attempt func() error) error {
	return r.retryWithTimeline(ctx, func() checks.Timeline { return r.timeline().WithDiskFaults() }, attempt)
}

// retryWithTimeline is persist with a timeline that says which time counts.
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

// retryUntilDefinite repeats a request until its answer is definite.
func (r *run) retryUntilDefinite(ctx context.Context, request func() reply) (got reply, err error) {
	err = r.retry(ctx, func() error {
		if got = request(); got.Outcome.Unknown() {
			return checks.ServerSurvives.Violatedf("after trying for %v, %s still got %q: %.300s", retryTimeout, got.Name, got.Outcome, got.Reply)
		}
		return nil
	})
	return got, err
}

// expectOutcome is insist for a request with only one right answer.
func (r *run) expectOutcome(ctx context.Context, want checks.Outcome, request func() reply) (reply, error) {
	got, err := r.retryUntilDefinite(ctx, request)
	if err != nil {
		return got, err
	}
	got.Want = want
	return got, checks.Outcomes([]checks.Call{got.Call})
}

// expectOK is insist for a request that must succeed.
func (r *run) expectOK(ctx context.Context, request func() reply) (reply, error) {
	return r.expectOutcome(ctx, checks.OK, request)
}
