package query

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/protocol/fault"
)

// Compute runs the work that follows a scan, under the fair scheduler and the query's time limit.
func (r *Reader) Compute(ctx context.Context, work func(context.Context) error) error {
	return r.withTimeLimit(ctx, func(ctx context.Context) error {
		return r.workspace.RunFair(ctx, func() error { return work(ctx) })
	})
}

// InParallel calls work with each number below count, on as many processors as the fair scheduler
// grants. It must be called inside Compute.
func (r *Reader) InParallel(ctx context.Context, count int, work func(n int)) (err error) {
	if count == 1 {
		work(0)
		return ctx.Err()
	}
	r.workspace.Yield(func() {
		var group errgroup.Group
		for n := range count {
			group.Go(func() error {
				return r.workspace.RunFair(ctx, func() (err error) {
					defer fault.RecoverTo(&err)
					work(n)
					return nil
				})
			})
		}
		err = group.Wait()
	})
	return err
}
