// Package notifier is the worker that delivers a project's events to its alerts, at least once
// each. It imports notify, the workspace, persistence and protocol.
package notifier

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/workspace"
)

// Worker returns a project's notifier.
func Worker(w *workspace.Workspace) workspace.Worker {
	n := &notifier{w: w, breakers: map[string]*breaker{}}
	return workspace.Worker{Name: workspace.Notifier, Step: n.step}
}

const (
	// A destination's breaker opens after failuresToOpen failures in a row, and lets one delivery
	// through as a trial after openFor.
	failuresToOpen = 5
	openFor        = 10 * time.Second
)

type breaker = gobreaker.CircuitBreaker[struct{}]

type notifier struct {
	w *workspace.Workspace
	// breakers has one for each URL that has messages waiting.
	breakers map[string]*breaker
}

// step delivers the messages that are due, to all alerts side by side.
func (n *notifier) step(ctx context.Context) (next time.Time, err error) {
	var waiting map[ident.ID][]*outbox.Message
	err = n.w.Read(ctx, func(r persistence.Reader) (err error) {
		waiting, err = outbox.Waiting(r, n.w.ID)
		return err
	})
	if err != nil {
		return next, err
	}
	var queues []*queue
	breakers := map[string]*breaker{}
	for _, alert := range n.w.Alerts() {
		if messages := waiting[alert.ID]; messages != nil {
			breakers[alert.URL] = cmp.Or(breakers[alert.URL], n.breakers[alert.URL], newBreaker())
			queues = append(queues, &queue{w: n.w, alert: alert, breaker: breakers[alert.URL], messages: messages})
			delete(waiting, alert.ID)
		}
	}
	n.breakers = breakers

	var group errgroup.Group
	for _, q := range queues {
		group.Go(func() error { return q.deliverDue(ctx) })
	}
	err = errors.Join(group.Wait(), n.discard(ctx, waiting))
	for _, q := range queues {
		if due := q.nextDue(); !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next, err
}

// discard deletes the messages that were stored just as their alerts were deleted.
func (n *notifier) discard(ctx context.Context, orphans map[ident.ID][]*outbox.Message) error {
	return n.w.Update(ctx, func(b *persistence.Batch) error {
		for _, messages := range orphans {
			for _, m := range messages {
				m.Delete(b)
			}
		}
		return nil
	})
}

func newBreaker() *breaker {
	return gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     openFor,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= failuresToOpen },
	})
}
