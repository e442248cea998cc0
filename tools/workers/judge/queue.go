package judge

import (
	"context"
	"math"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// A case that keeps failing waits twice as long each time.
	firstDelay, lastDelay = 2 * time.Second, 2 * time.Minute
	// maxDropped bounds a commit that drops the cases of changed detections.
	maxDropped = 4096
)

// retryQueue gives the stored cases their order. Each detection has two lanes, the traces
// that came before its backfill and those that came after, and a round takes the oldest
// case of each lane. Losing its memory only brings retries forward.
type retryQueue struct {
	w     *workspace.Workspace
	round []judgments.Task
	// inFlight are the cases in hand.
	inFlight map[judgments.Task]bool
	delays   map[judgments.Task]backoff.Backoff
}

// take returns the next case, or else when one is due: never, if the time is zero.
func (d *retryQueue) take(ctx context.Context) (c judgments.Task, ok bool, next time.Time, err error) {
	if len(d.round) == 0 {
		if next, err = d.planRound(ctx); err != nil || len(d.round) == 0 {
			return c, false, next, err
		}
	}
	c, d.round = d.round[0], d.round[1:]
	d.inFlight[c] = true
	return c, true, next, nil
}

func (d *retryQueue) postpone(c judgments.Task) {
	delay := d.delays[c]
	delay.Fail(firstDelay, lastDelay)
	d.delays[c] = delay
}

func (d *retryQueue) forget(c judgments.Task) {
	delete(d.inFlight, c)
	delete(d.delays, c)
}

// isCurrent reports whether a case is one that a detection, which may be nil, still asks.
func isCurrent(c judgments.Task, d *detections.Detection) bool {
	return d != nil && !d.Paused && d.ID == c.Detection && d.Revision == c.Revision
}

// planRound makes the next round. It holds the detections still, or it might drop the case
// of a paused one that a resumed one has just queued again.
func (d *retryQueue) planRound(ctx context.Context) (next time.Time, err error) {
	err = d.w.Detections.WithLock(ctx, func(edition *detections.Snapshot) error {
		var stale []judgments.Task
		err := d.w.Read(ctx, func(r persistence.Reader) (err error) {
			stale, next, err = d.scan(r, edition)
			return err
		})
		if err != nil || len(stale) == 0 {
			return err
		}
		next = time.Now()
		return d.w.Update(ctx, func(b *persistence.Batch) error {
			for _, c := range stale {
				c.Dequeue(b, d.w.ID)
				delete(d.delays, c)
			}
			return nil
		})
	})
	return next, err
}

// scan fills the round, seeking from each case that it picks to the next lane.
func (d *retryQueue) scan(r persistence.Reader, edition *detections.Snapshot) (stale []judgments.Task, next time.Time, err error) {
	for from := new(judgments.Task); from != nil && err == nil; {
		first := *from
		from = nil
		err = judgments.ScanTasks(r, d.w.ID, first, func(c judgments.Task) error {
			detection, _ := edition.Detection(c.Detection)
			laneEnd := judgments.Task{Detection: c.Detection, Revision: c.Revision, Updated: math.MaxInt64}
			delay := d.delays[c]
			until, waiting := delay.Waiting()
			switch {
			case !isCurrent(c, detection):
				if stale = append(stale, c); len(stale) < maxDropped {
					return nil
				}
			case d.inFlight[c]:
				return nil
			case waiting:
				if next.IsZero() || until.Before(next) {
					next = until
				}
				return nil
			default:
				if d.round = append(d.round, c); c.Updated <= detection.Backfill {
					laneEnd.Updated = detection.Backfill + 1
				}
			}
			from = &laneEnd
			return persistence.Stop
		})
	}
	return stale, next, err
}
