// Package investigator turns incidents into draft fixes, and reopens a fix whose
// fault returns. It imports incidents, scoring, the rules, the indexer's labels,
// the workspace, persistence and protocol.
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
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	minIncidentTraces = 3
	// investigationsPerPass bounds a step. They wait for the model side by side.
	investigationsPerPass = 4
	// A pass is followed by a rest of restFactor times its census, and at least minRest.
	// While traces are arriving its investigations count too, up to maxBusyRest.
	minPause     = 250 * time.Millisecond
	pauseFactor  = 50
	maxBusyPause = 3 * time.Second
	// An investigation waits until no trace has arrived for lull, or at most for
	// patience, so that it sees the whole of a burst.
	quietPeriod  = 300 * time.Millisecond
	maxQuietWait = 2 * time.Second
	// Passing traces wake nobody, so a fix with no cause is looked at again unasked.
	recheckDelay = 3 * time.Second
)

// Worker returns the project's investigator. Any key in the table Investigations asks
// for a pass, which brings the board into line with the index. The keys go only when
// nothing is left to do, so a crash repeats the pass.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Investigator, Step: (&worker{w: w}).step}
}

type worker struct {
	w                     *workspace.Workspace
	nextPassAt, recheckAt time.Time
	// waitingSince is when investigations became due. It is zero while none is.
	waitingSince time.Time
}

func (k *worker) step(ctx context.Context) (time.Time, error) {
	if time.Now().Before(k.nextPassAt) {
		return k.nextPassAt, nil
	}
	// The requests are read before the index, so the pass sees all that they stand for.
	var requests []judgments.InvestigationRequest
	err := k.w.Read(ctx, func(r persistence.Reader) (err error) {
		requests, err = judgments.InvestigationRequests(r, k.w.ID)
		return err
	})
	if err != nil || len(requests) == 0 {
		return time.Time{}, err
	}
	began := time.Now()
	if done, err := k.reconcile(ctx); err != nil || !done {
		return k.nextPassAt, err
	}
	if began.Before(k.recheckAt) {
		return k.recheckAt, nil
	}
	return time.Time{}, k.w.Update(ctx, func(batch *persistence.Batch) error {
		for _, request := range requests {
			request.Delete(batch)
		}
		return nil
	})
}

// reconcile reports whether it has left nothing to do.
func (k *worker) reconcile(ctx context.Context) (done bool, err error) {
	// Waiting for the index would hurry it, and a long trace that is still growing
	// would be derived again for every pass.
	view, err := k.w.Index.LatestView(ctx, k.w.Cutoff())
	if err != nil {
		return false, err
	}
	defer view.Close()
	c, err := k.findCandidates(ctx, view)
	if err != nil {
		return false, err
	}
	var due []*investigation
	for _, entry := range c.incidents {
		q := &investigation{w: k.w, incident: entry.Incident, workflowTraces: max(c.workflowTraces[entry.Workflow], entry.Count), previousBasis: entry.fix.Basis}
		if entry.needsInvestigation(q.workflowTraces) {
			due = append(due, q)
		} else if err := k.refreshFix(ctx, entry); err != nil {
			return false, err
		}
	}
	if len(due) > 0 {
		if k.waitingSince.IsZero() {
			k.waitingSince = time.Now()
		}
		_, unindexed := k.w.Spans.Backlog.Lag()
		busy := unindexed > 0 || time.Since(c.lastArrival.Go()) < quietPeriod
		if busy && time.Since(k.waitingSince) < maxQuietWait {
			return false, nil
		}
		slices.SortStableFunc(due, func(a, b *investigation) int { return cmp.Compare(b.incident.Count, a.incident.Count) })
		began := time.Now()
		drafts, failure := investigate(ctx, view, due[:min(len(due), investigationsPerPass)])
		if busy {
			k.nextPassAt = k.nextPassAt.Add(min(pauseFactor*time.Since(began), maxBusyPause))
		}
		err = errors.Join(failure, k.saveDrafts(ctx, drafts))
	}
	if done = len(due) <= investigationsPerPass; done {
		k.waitingSince = time.Time{}
	}
	return done, err
}

// candidates is the incidents that have a fix or deserve one.
type candidates struct {
	incidents      []candidate
	workflowTraces map[string]int // By workflow.
	lastArrival    wire.Time
}

type candidate struct {
	*scoring.Incident
	fix    fixes.Fix
	hasFix bool
}

// needsInvestigation holds again for an untouched draft each time that the evidence doubles.
func (e candidate) needsInvestigation(workflowTraces int) bool {
	basis := e.fix.Basis
	return !e.hasFix || basis != nil && e.Count >= minIncidentTraces && (e.Count >= 2*basis.Failing || workflowTraces >= 2*basis.Traces)
}

func (k *worker) findCandidates(ctx context.Context, view *index.View) (c candidates, err error) {
	edition, err := k.w.Detections.Current(ctx)
	if err != nil {
		return c, err
	}
	err = k.w.RunFair(ctx, func() error {
		began := time.Now()
		defer func() { k.nextPassAt = time.Now().Add(max(minPause, pauseFactor*time.Since(began))) }()
		all, err := scoring.Aggregate(ctx, k.w.ID, view, edition, index.Filter{})
		if err != nil {
			return err
		}
		var kept []*scoring.Incident
		for _, incident := range all {
			fix, fixed, err := k.w.Fixes.Find(view.Snapshot, scoring.FixID(incident.ID))
			if err != nil {
				return err
			}
			if fixed || incident.Count >= minIncidentTraces {
				kept, c.incidents = append(kept, incident), append(c.incidents, candidate{incident, fix, fixed})
			}
		}
		return errors.Join(c.countTraces(ctx, view), scoring.CountWorkflowTraces(ctx, view, kept...))
	})
	return c, err
}

func (c *candidates) countTraces(ctx context.Context, view *index.View) error {
	c.workflowTraces = map[string]int{}
	return view.Select(ctx, index.Filter{}, func(part *index.Part, docs []uint32) {
		counts := make([]int, len(part.Names))
		for _, doc := range docs {
			counts[part.Workflow[doc]]++
			c.lastArrival = max(c.lastArrival, wire.Time(part.Updated[doc]))
		}
		for place, count := range counts {
			if count > 0 {
				c.workflowTraces[part.Names[place]] += count
			}
		}
	})
}

// refreshFix reopens a fix whose fault is back, and keeps an untouched draft's severity true.
func (k *worker) refreshFix(ctx context.Context, e candidate) error {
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
	_, err := k.w.Fixes.Edit(ctx, e.fix.ID, func(edit *fixes.Edit) (bool, error) { return change(edit.Fix), nil })
	return err
}
