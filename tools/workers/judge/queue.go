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
	// A task that keeps failing waits twice as long each time.
	firstDelay, lastDelay = 2 * time.Second, 2 * time.Minute
	// maxDropped bounds a commit that drops the tasks of changed detections.
	maxDropped = 4096
)

// retryQueue decides the order of the stored tasks, and delays those that have failed.
// Each detection has two lanes, the traces that came before its backfill and those that
// came after, and a round takes the oldest task of each lane. Its state is only in memory:
// losing it just brings retries forward.
type retryQueue struct {
	w     *workspace.Workspace
	round []judgments.Task
	// inFlight holds the tasks that have been taken, and whose outcome is not yet known.
	inFlight map[judgments.Task]bool
	delays   map[judgments.Task]backoff.Backoff
}

// take returns the next task, or else when one is due: never, if the time is zero.
func (q *retryQueue) take(ctx context.Context) (task judgments.Task, ok bool, next time.Time, err error) {
	if len(q.round) == 0 {
		if next, err = q.planRound(ctx); err != nil || len(q.round) == 0 {
			return task, false, next, err
		}
	}
	task, q.round = q.round[0], q.round[1:]
	q.inFlight[task] = true
	return task, true, next, nil
}

// postpone delays a task that has failed, for longer each time.
func (q *retryQueue) postpone(task judgments.Task) {
	delay := q.delays[task]
	delay.Fail(firstDelay, lastDelay)
	q.delays[task] = delay
}

// forget drops what is remembered of a finished task.
func (q *retryQueue) forget(task judgments.Task) {
	delete(q.inFlight, task)
	delete(q.delays, task)
}

// isCurrent reports whether a task is for the current revision of an active detection,
// which may be nil.
func isCurrent(task judgments.Task, d *detections.Detection) bool {
	return d != nil && !d.Paused && d.ID == task.Detection && d.Revision == task.Revision
}

// planRound fills the next round, and deletes stale tasks. It locks the detections against
// edits, or it might delete a task that a resumed detection has just queued again.
func (q *retryQueue) planRound(ctx context.Context) (next time.Time, err error) {
	err = q.w.Detections.WithLock(ctx, func(snapshot *detections.Snapshot) error {
		var stale []judgments.Task
		err := q.w.Read(ctx, func(r persistence.Reader) (err error) {
			stale, next, err = q.scan(r, snapshot)
			return err
		})
		if err != nil || len(stale) == 0 {
			return err
		}
		next = time.Now()
		return q.w.Update(ctx, func(b *persistence.Batch) error {
			for _, task := range stale {
				task.Dequeue(b, q.w.ID)
				delete(q.delays, task)
			}
			return nil
		})
	})
	return next, err
}

// scan fills the round, seeking from each task that it picks to the next lane. It returns
// the stale tasks that it passes, and when the first delayed one is due.
func (q *retryQueue) scan(r persistence.Reader, snapshot *detections.Snapshot) (stale []judgments.Task, next time.Time, err error) {
	for from := new(judgments.Task); from != nil && err == nil; {
		first := *from
		from = nil
		err = judgments.ScanTasks(r, q.w.ID, first, func(task judgments.Task) error {
			detection, _ := snapshot.Detection(task.Detection)
			laneEnd := judgments.Task{Detection: task.Detection, Revision: task.Revision, Updated: math.MaxInt64}
			delay := q.delays[task]
			until, waiting := delay.Waiting()
			switch {
			case !isCurrent(task, detection):
				stale = append(stale, task)
				if len(stale) < maxDropped {
					return nil
				}
			case q.inFlight[task]:
				return nil
			case waiting:
				if next.IsZero() || until.Before(next) {
					next = until
				}
				return nil
			default:
				q.round = append(q.round, task)
				if task.Updated <= detection.Backfill {
					laneEnd.Updated = detection.Backfill + 1
				}
			}
			from = &laneEnd
			return persistence.Stop
		})
	}
	return stale, next, err
}
