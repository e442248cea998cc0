// Package investigator is the worker that turns incidents into draft fixes, and reopens a fix
// whose fault returns. It samples failing and passing traces, looks for a feature that separates
// them, and words the result from a playbook. Text from a trace must enter a fix only through
// untrustedTextQuoter and the safe functions beside it.
//
// It imports the detection engines, the model client, guard, the workspace, persistence and
// protocol, and no tool handler.
package investigator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// minIncidentTraces is how many traces an incident needs before it gets a fix.
	minIncidentTraces = 3
	// investigationsPerPass bounds one pass. Its investigations wait for the model concurrently.
	investigationsPerPass = 4
	// After a pass the worker pauses for pauseFactor times as long as findCandidates took, and
	// at least minPause. While traces are arriving, the investigations' time counts too, up to
	// maxBusyPause.
	minPause     = 250 * time.Millisecond
	pauseFactor  = 50
	maxBusyPause = 3 * time.Second
	// An investigation waits until no trace has arrived for quietPeriod, or at most for
	// maxQuietWait, so that it sees the whole of a burst.
	quietPeriod  = 300 * time.Millisecond
	maxQuietWait = 2 * time.Second
	// recheckDelay is how soon a fix with no cause is looked at again. Passing traces may reveal
	// the cause, but they do not wake the worker.
	recheckDelay = 3 * time.Second
)

// Worker returns the project's investigator. Any stored investigation request triggers a pass,
// which brings the fixes into line with the incidents in the index. The requests are deleted
// only when nothing is left to do, so a crash repeats the pass.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Investigator, Step: (&worker{w: w}).step}
}

type worker struct {
	w                     *workspace.Workspace
	nextPassAt, recheckAt time.Time
	// waitingSince is when investigations became due. It is zero while none is.
	waitingSince time.Time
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
	began := time.Now()
	if done, err := wk.reconcile(ctx); err != nil || !done {
		return wk.nextPassAt, err
	}
	if began.Before(wk.recheckAt) {
		return wk.recheckAt, nil
	}
	return time.Time{}, wk.w.Update(ctx, func(batch *persistence.Batch) error {
		for _, request := range requests {
			request.Delete(batch)
		}
		return nil
	})
}

// reconcile runs one pass: it investigates the incidents that need it, and refreshes the fixes
// of the others. It reports whether it has left nothing to do.
func (wk *worker) reconcile(ctx context.Context) (done bool, err error) {
	// Waiting for the index would hurry it, and a long trace that is still growing
	// would be derived again for every pass.
	view, err := wk.w.Index.LatestView(ctx, wk.w.Cutoff())
	if err != nil {
		return false, err
	}
	defer view.Close()
	c, err := wk.findCandidates(ctx, view)
	if err != nil {
		return false, err
	}
	if err := c.set.SaveAliases(ctx); err != nil {
		return false, err
	}
	var due []*investigation
	for _, entry := range c.incidents {
		inv := &investigation{w: wk.w, set: c.set, incident: entry.Incident, workflowTraces: max(c.workflowTraces[entry.Workflow], entry.Count), previousBasis: entry.fix.Basis}
		if entry.needsInvestigation(inv.workflowTraces) {
			due = append(due, inv)
		} else if err := wk.refreshFix(ctx, entry); err != nil {
			return false, err
		}
	}
	if len(due) > 0 {
		if wk.waitingSince.IsZero() {
			wk.waitingSince = time.Now()
		}
		_, unindexed := wk.w.Spans.Backlog.Lag()
		busy := unindexed > 0 || time.Since(c.lastArrival.Go()) < quietPeriod
		if busy && time.Since(wk.waitingSince) < maxQuietWait {
			return false, nil
		}
		slices.SortStableFunc(due, func(a, b *investigation) int { return cmp.Compare(b.incident.Count, a.incident.Count) })
		began := time.Now()
		drafts, failure := investigate(ctx, view, due[:min(len(due), investigationsPerPass)])
		if busy {
			wk.nextPassAt = wk.nextPassAt.Add(min(pauseFactor*time.Since(began), maxBusyPause))
		}
		err = errors.Join(failure, wk.saveDrafts(ctx, drafts))
	}
	done = len(due) <= investigationsPerPass
	if done {
		wk.waitingSince = time.Time{}
	}
	return done, err
}

// candidates are the incidents that have a fix or enough traces for one, with the project's
// trace counts.
type candidates struct {
	set            *incidents.Set
	incidents      []candidate
	workflowTraces map[string]int // By workflow.
	lastArrival    wire.Time
}

// candidate is an incident and its fix, if it has one.
type candidate struct {
	*incidents.Incident
	fix    fixes.Fix
	hasFix bool
}

// needsInvestigation reports whether the incident has no fix, or has an untouched draft whose
// evidence has doubled since it was written.
func (e candidate) needsInvestigation(workflowTraces int) bool {
	basis := e.fix.Basis
	return !e.hasFix || basis != nil && e.Count >= minIncidentTraces && (e.Count >= 2*basis.Failing || workflowTraces >= 2*basis.Traces)
}

// findCandidates aggregates the incidents in a view, and sets nextPassAt by how long that took.
func (wk *worker) findCandidates(ctx context.Context, view *index.View) (c candidates, err error) {
	err = wk.w.RunFair(ctx, func() error {
		began := time.Now()
		defer func() { wk.nextPassAt = time.Now().Add(max(minPause, pauseFactor*time.Since(began))) }()
		c.set, err = incidents.Load(ctx, wk.w, view)
		if err != nil {
			return err
		}
		for _, incident := range c.set.All() {
			entry := candidate{Incident: incident}
			if id, hasFix := c.set.FixOf(incident); hasFix {
				entry.fix, entry.hasFix, err = wk.w.Fixes.Find(view.Snapshot, id)
				if err != nil {
					return err
				}
			}
			if entry.hasFix && entry.fix.Incident != incident.ID {
				entry.fix.Basis = nil
			}
			if entry.hasFix || incident.Count >= minIncidentTraces && !incident.Cured && !incident.Provisional && incident.Kind != incidents.Change {
				c.incidents = append(c.incidents, entry)
			}
		}
		return c.countTraces(ctx, view)
	})
	return c, err
}

// countTraces counts each workflow's traces, and finds when the last trace arrived.
func (c *candidates) countTraces(ctx context.Context, view *index.View) error {
	c.workflowTraces = map[string]int{}
	return view.Select(ctx, index.Filter{}, func(part *index.Part, docs []uint32) {
		counts := make([]int, len(part.Names))
		for _, doc := range docs {
			counts[part.Workflow[doc]]++
			c.lastArrival = max(c.lastArrival, wire.Time(part.Updated[doc]))
		}
		for ordinal, count := range counts {
			if count > 0 {
				c.workflowTraces[part.Names[ordinal]] += count
			}
		}
	})
}

// refreshFix reopens a fix whose fault is back, and keeps an untouched draft's severity up to
// date.
func (wk *worker) refreshFix(ctx context.Context, e candidate) error {
	change := func(fix *fixes.Fix) bool {
		if fix.Basis == nil || fix.Severity == e.Severity() {
			return fix.ReopenIfRegressed(e.Last)
		}
		fix.Severity, fix.Basis = e.Severity(), new(*fix.Basis)
		return true
	}
	// Trying it on the copy spares a commit when nothing would change.
	if !change(&e.fix) {
		return nil
	}
	_, err := wk.w.Fixes.Edit(ctx, e.fix.ID, func(edit *fixes.Edit) (bool, error) { return change(edit.Fix), nil })
	return err
}
