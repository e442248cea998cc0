// Package investigator is the worker that turns incidents into draft fixes, keeps those up to date,
// and brings back a fix whose problem returns. Package triage makes the decisions. Text from a trace
// must enter a fix only through untrustedTextQuoter and the safe functions beside it.
//
// It imports the detection engines, the query packages, the model client, guard, the workspace,
// persistence and protocol, and no tool handler.
package investigator

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// investigationsPerPass bounds one pass. Its investigations wait for the model concurrently.
	investigationsPerPass = 8
	// While traces are arriving, the worker pauses after a pass for pauseFactor times as long as it
	// worked, up to maxBusyPause. Every pass plans, so a slow plan may lengthen that to planPauseFactor
	// times its own duration.
	minPause        = 250 * time.Millisecond
	pauseFactor     = 50
	maxBusyPause    = 3 * time.Second
	planPauseFactor = 4
	// An investigation waits until no trace has arrived for quietPeriod, or at most for
	// maxQuietWait, so that it sees the whole of a burst.
	quietPeriod  = 300 * time.Millisecond
	maxQuietWait = 2 * time.Second
	// recheckDelay is how soon the drafts are looked at again while traces arrive. Passing traces
	// change their figures and may reveal a cause, but they do not wake the worker.
	recheckDelay = 3 * time.Second
)

// Worker returns the project's investigator. Any stored investigation request triggers a pass,
// which brings the fixes into line with the incidents in the index. One request is kept until
// nothing is left to do, so a crash repeats the pass.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Investigator, Step: (&worker{w: w}).step}
}

type worker struct {
	w          *workspace.Workspace
	nextPassAt time.Time
	// waitingSince is when investigations became due. It is zero while none is.
	waitingSince time.Time
	// The last pass left these, to spare the next one work. A restart loses nothing but that.
	groupings map[string]grouping   // By workflow.
	attempts  map[ident.ID]*attempt // By incident.
}

// step runs a pass if one is requested and the pause is over, and returns when to run next.
func (wk *worker) step(ctx context.Context) (time.Time, error) {
	if time.Now().Before(wk.nextPassAt) {
		return wk.nextPassAt, nil
	}
	// The requests are read before the index, so the pass sees all that they stand for.
	var requests []judgments.InvestigationRequest
	err := wk.w.Read(ctx, func(r persistence.Reader) (err error) {
		requests, err = judgments.InvestigationRequests(r, wk.w.ID)
		return err
	})
	if err != nil || len(requests) == 0 {
		return time.Time{}, err
	}
	next, err := wk.reconcile(ctx)
	if err != nil {
		return wk.nextPassAt, err
	}
	if !next.IsZero() {
		requests = requests[1:]
	}
	if len(requests) == 0 {
		return next, nil
	}
	return next, wk.w.Update(ctx, func(batch *persistence.Batch) error {
		for _, request := range requests {
			request.Delete(batch)
		}
		return nil
	})
}

// reconcile runs one pass: it plans, and then runs the most urgent of the investigations that are
// due. It returns when another pass is needed, or zero if none is.
func (wk *worker) reconcile(ctx context.Context) (next time.Time, err error) {
	// Waiting for the index would hurry it, and a long trace that is still growing
	// would be derived again for every pass.
	view, err := wk.w.Index.LatestView(ctx, wk.w.Cutoff())
	if err != nil {
		return next, err
	}
	defer view.Close()
	began := time.Now()
	p, err := wk.newPass(ctx, view)
	if err != nil {
		return next, err
	}
	err = p.plan(ctx)
	planning := time.Since(began)
	_, unindexed := wk.w.Spans.Backlog.Lag()
	busy := unindexed > 0 || time.Since(p.lastArrival) < quietPeriod
	due := p.admitted()
	if len(due) > 0 && wk.waitingSince.IsZero() {
		wk.waitingSince = time.Now()
	}
	started := due[:min(len(due), investigationsPerPass)]
	if busy && time.Since(wk.waitingSince) < maxQuietWait {
		started = nil
	}
	err = errors.Join(err, p.investigate(ctx, started))
	wk.nextPassAt = time.Now().Add(pauseAfter(time.Since(began), planning, busy || len(started) == 0))
	if len(started) == len(due) {
		wk.waitingSince = time.Time{}
	} else {
		p.revisitAt(wk.nextPassAt)
	}
	if len(wk.attempts) > 0 && (busy || began.Sub(p.lastArrival) < recheckDelay) {
		p.revisitAt(time.Now().Add(recheckDelay))
	}
	return p.next, errors.Join(err, p.saveDrafts(ctx, started))
}

// pauseAfter returns the pause after a pass that took some time, part of it for planning. It is
// short unless the next pass can wait.
func pauseAfter(took, planning time.Duration, canWait bool) time.Duration {
	if !canWait {
		return minPause
	}
	return max(minPause, min(pauseFactor*took, maxBusyPause), planPauseFactor*planning)
}
