package notifier

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/notify"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// The wait after a failure doubles from firstRetry to lastRetry. A message that fails when it is
	// older than giveUpAfter is abandoned.
	firstRetry  = time.Second
	lastRetry   = 10 * time.Minute
	giveUpAfter = 24 * time.Hour
	// A Slack alert is sent its messages once none has come for digestQuiet, or the first has waited
	// for maxDigestWait.
	digestQuiet   = 5 * time.Second
	maxDigestWait = 30 * time.Second
	// maxStepTime is when a step starts no further request, so that a slow receiver does not hold up
	// new events for the others.
	maxStepTime = 2 * time.Second
)

var errFailed = errors.New("the delivery failed")

// queue is the messages that wait for one alert, oldest first, during one step.
type queue struct {
	w        *workspace.Workspace
	alert    *directory.Alert
	breaker  *breaker
	messages []*outbox.Message
	// blocked means that the breaker refused a request.
	blocked bool
}

// nextRequest returns the messages of the request that is due first, and when it is due.
func (q *queue) nextRequest() (messages []*outbox.Message, due wire.Time) {
	if q.alert.Format == directory.Slack {
		oldest, newest := q.messages[0], q.messages[len(q.messages)-1]
		return slices.Clone(q.messages), max(oldest.RetryAt, min(wire.Time(newest.At).Add(digestQuiet), wire.Time(oldest.At).Add(maxDigestWait)))
	}
	now := wire.Now() // Of those that are due, the oldest goes first.
	first := slices.MinFunc(q.messages, func(a, b *outbox.Message) int { return cmp.Compare(max(a.RetryAt, now), max(b.RetryAt, now)) })
	return []*outbox.Message{first}, first.RetryAt
}

// nextDue returns when there is next something to send, or zero if no message is left.
func (q *queue) nextDue() time.Time {
	if len(q.messages) == 0 {
		return time.Time{}
	}
	_, due := q.nextRequest()
	if q.blocked {
		due = max(due, wire.Now().Add(openFor/2))
	}
	return due.Go()
}

// deliverDue sends the requests that are due, one at a time, and stores the result of each.
func (q *queue) deliverDue(ctx context.Context) error {
	for began := time.Now(); len(q.messages) > 0 && time.Since(began) < maxStepTime; {
		messages, due := q.nextRequest()
		if due > wire.Now() {
			return nil
		}
		var deliveries []outbox.Delivery
		_, err := q.breaker.Execute(func() (struct{}, error) {
			deliveries = notify.Send(ctx, q.w.Outbound, q.alert, messages...)
			if deliveries[0].Outcome != outbox.Delivered {
				return struct{}{}, errFailed
			}
			return struct{}{}, nil
		})
		q.blocked = errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests)
		if q.blocked {
			return q.abandonExpired(ctx)
		}
		if err := q.save(ctx, messages, deliveries); err != nil {
			return err
		}
	}
	return nil
}

// abandonExpired gives up the messages that are too old, without a request. An open breaker allows
// too few trials to get rid of them, so they would pile up behind a destination that is down.
func (q *queue) abandonExpired(ctx context.Context) error {
	var expired []*outbox.Message
	var deliveries []outbox.Delivery
	for now, n := wire.Now(), 0; n < len(q.messages) && now.Sub(wire.Time(q.messages[n].At)) >= giveUpAfter+lastRetry; n++ {
		m := q.messages[n]
		expired = append(expired, m)
		deliveries = append(deliveries, outbox.Delivery{
			Message: m.ID, Type: m.Type, Time: now, Attempt: m.Attempts + 1, Outcome: outbox.Failed, Error: "not sent, because the destination keeps failing",
		})
	}
	if expired == nil {
		return nil
	}
	return q.save(ctx, expired, deliveries)
}

// save stores the deliveries of some messages. It deletes those that need no further attempt, and
// sets the time of the next for the others.
func (q *queue) save(ctx context.Context, messages []*outbox.Message, deliveries []outbox.Delivery) error {
	now, finished := wire.Now(), map[*outbox.Message]bool{}
	for n, m := range messages {
		d := &deliveries[n]
		if d.Outcome == outbox.Failed && now.Sub(wire.Time(m.At)) >= giveUpAfter {
			d.Outcome = outbox.Abandoned
			q.w.Log.Warn("an event was not delivered within a day", "project", q.w.ID, "alert", q.alert.ID, "host", q.alert.Host(), "error", d.Error)
		}
		finished[m] = d.Outcome != outbox.Failed
		m.RetryAt = now.Add(min(firstRetry<<min(m.Attempts, 20), lastRetry))
		m.Attempts++
	}
	q.messages = slices.DeleteFunc(q.messages, func(m *outbox.Message) bool { return finished[m] })
	return q.w.SaveDeliveries(ctx, q.alert, deliveries, func(b *persistence.Batch) {
		for _, m := range messages {
			if finished[m] {
				m.Delete(b)
			} else {
				m.Put(b)
			}
		}
	})
}
