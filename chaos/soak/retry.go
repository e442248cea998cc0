package soak

import (
	"context"
	"time"

	"github.com/callboard/callboard/chaos/soak/checks"
)

const (
	// patience is how long a server that could work may take to recover from anything.
	patience   = time.Minute
	retryPause = 100 * time.Millisecond
)

// persist repeats an attempt until it returns nil. When patience runs out it returns the last error.
// The time of a disk fault does not count, since ingest is refused for all of it.
func (r *run) persist(ctx context.Context, attempt func() error) error {
	return r.persistOn(ctx, func() checks.Timeline { return r.timeline().WithDiskFaults() }, attempt)
}

// persistOn is persist with a timeline that says which time counts.
func (r *run) persistOn(ctx context.Context, timeline func() checks.Timeline, attempt func() error) error {
	for began := r.now(); ; {
		err := attempt()
		if err == nil || timeline().Overran(r.since(began), patience) {
			return err
		}
		if !pause(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// insist repeats a request until its answer is definite.
func (r *run) insist(ctx context.Context, request func() reply) (got reply, err error) {
	err = r.persist(ctx, func() error {
		if got = request(); got.Answer.Unknown() {
			return checks.Alive.Broken("after trying for %v, %s still got %q: %.300s", patience, got.Name, got.Answer, got.Reply)
		}
		return nil
	})
	return got, err
}

// expect is insist for a request with only one right answer.
func (r *run) expect(ctx context.Context, want checks.Answer, request func() reply) (reply, error) {
	got, err := r.insist(ctx, request)
	if err != nil {
		return got, err
	}
	got.Want = want
	return got, checks.Answers([]checks.Call{got.Call})
}

// demand is insist for a request that must succeed.
func (r *run) demand(ctx context.Context, request func() reply) (reply, error) {
	return r.expect(ctx, checks.OK, request)
}
