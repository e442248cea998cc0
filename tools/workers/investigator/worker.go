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
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/handlers/incidents"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	tracesToInvestigate = 3
	// investigationsPerPass bounds a step. They wait for the model side by side.
	investigationsPerPass = 4
	// A pass is followed by a rest of restFactor times its census, and at least minRest.
	// While traces are arriving its investigations count too, up to maxBusyRest.
	minRest     = 250 * time.Millisecond
	restFactor  = 50
	maxBusyRest = 3 * time.Second
	// An investigation waits until no trace has arrived for lull, or at most for
	// patience, so that it sees the whole of a burst.
	lull     = 300 * time.Millisecond
	patience = 2 * time.Second
	// Passing traces wake nobody, so a fix with no cause is looked at again unasked.
	secondLook = 3 * time.Second
)

// Worker returns the project's investigator. Any key in the table Investigations asks
// for a pass, which brings the board into line with the index. The keys go only when
// nothing is left to do, so a crash repeats the pass.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.Investigator, Step: (&worker{w: w}).step}
}

type worker struct {
	w                    *workspace.Workspace
	restUntil, lookAgain time.Time
	// waitingSince is when investigations became due. It is zero while none is.
	waitingSince time.Time
}

func (k *worker) step(ctx context.Context) (time.Time, error) {
	if time.Now().Before(k.restUntil) {
		return k.restUntil, nil
	}
	// The keys are read before the index, so the pass sees all that they stand for.
	var keys []persistence.Key
	err := k.w.Read(ctx, func(r persistence.Reader) error {
		return r.Scan(persistence.Investigations.Key(k.w.ID), func(key persistence.Key, _ []byte) error {
			keys = append(keys, slices.Clone(key))
			return nil
		})
	})
	if err != nil || len(keys) == 0 {
		return time.Time{}, err
	}
	began := time.Now()
	if done, err := k.pass(ctx); err != nil || !done {
		return k.restUntil, err
	}
	if began.Before(k.lookAgain) {
		return k.lookAgain, nil
	}
	return time.Time{}, k.w.Update(ctx, func(batch *persistence.Batch) error {
		for _, key := range keys {
			batch.Delete(key)
		}
		return nil
	})
}

// pass reports whether it has left nothing to do.
func (k *worker) pass(ctx context.Context) (done bool, err error) {
	// Waiting for the index would hurry it, and a long trace that is still growing
	// would be derived again for every pass.
	view, err := k.w.Index.Latest(ctx, k.w.Cutoff())
	if err != nil {
		return false, err
	}
	defer view.Close()
	c, err := k.takeCensus(ctx, view)
	if err != nil {
		return false, err
	}
	var due []*inquiry
	for _, entry := range c.entries {
		q := &inquiry{w: k.w, incident: entry.Incident, workflowTraces: max(c.traces[entry.Workflow], entry.Count), earlier: entry.fix.Basis}
		if entry.needsInquiry(q.workflowTraces) {
			due = append(due, q)
		} else if err := k.keepUp(ctx, entry); err != nil {
			return false, err
		}
	}
	if len(due) > 0 {
		if k.waitingSince.IsZero() {
			k.waitingSince = time.Now()
		}
		_, unindexed := k.w.Spans.Backlog.Lag()
		busy := unindexed > 0 || time.Since(c.lastArrival.Go()) < lull
		if busy && time.Since(k.waitingSince) < patience {
			return false, nil
		}
		slices.SortStableFunc(due, func(a, b *inquiry) int { return cmp.Compare(b.incident.Count, a.incident.Count) })
		began := time.Now()
		drafts, failure := investigate(ctx, view, due[:min(len(due), investigationsPerPass)])
		if busy {
			k.restUntil = k.restUntil.Add(min(restFactor*time.Since(began), maxBusyRest))
		}
		err = errors.Join(failure, k.fileAll(ctx, drafts))
	}
	if done = len(due) <= investigationsPerPass; done {
		k.waitingSince = time.Time{}
	}
	return done, err
}

// census is the incidents that have a fix or deserve one.
type census struct {
	entries     []entry
	traces      map[string]int // By workflow.
	lastArrival wire.Time
}

type entry struct {
	*incidents.Incident
	fix   fixes.Fix
	fixed bool
}

// needsInquiry holds again for an untouched draft each time that the evidence doubles.
func (e entry) needsInquiry(workflowTraces int) bool {
	basis := e.fix.Basis
	return !e.fixed || basis != nil && e.Count >= tracesToInvestigate && (e.Count >= 2*basis.Failing || workflowTraces >= 2*basis.Traces)
}

func (k *worker) takeCensus(ctx context.Context, view *index.View) (c census, err error) {
	edition, err := k.w.Detections.Current(ctx)
	if err != nil {
		return c, err
	}
	err = k.w.RunFair(ctx, func() error {
		began := time.Now()
		defer func() { k.restUntil = time.Now().Add(max(minRest, restFactor*time.Since(began))) }()
		all, err := incidents.Census(ctx, k.w.ID, view, edition, index.Filter{})
		if err != nil {
			return err
		}
		var kept []*incidents.Incident
		for _, incident := range all {
			fix, fixed, err := k.w.Fixes.Find(view.Snapshot, scoring.FixID(incident.ID))
			if err != nil {
				return err
			}
			if fixed || incident.Count >= tracesToInvestigate {
				kept, c.entries = append(kept, incident), append(c.entries, entry{incident, fix, fixed})
			}
		}
		return errors.Join(c.countTraces(ctx, view), incidents.CountTraffic(ctx, view, kept...))
	})
	return c, err
}

func (c *census) countTraces(ctx context.Context, view *index.View) error {
	c.traces = map[string]int{}
	return view.Select(ctx, index.Filter{}, func(part *index.Part, docs []uint32) {
		counts := make([]int, len(part.Names))
		for _, doc := range docs {
			counts[part.Workflow[doc]]++
			c.lastArrival = max(c.lastArrival, wire.Time(part.Updated[doc]))
		}
		for place, count := range counts {
			if count > 0 {
				c.traces[part.Names[place]] += count
			}
		}
	})
}

// keepUp reopens a fix whose fault is back, and keeps an untouched draft's severity true.
func (k *worker) keepUp(ctx context.Context, e entry) error {
	change := func(fix *fixes.Fix) bool {
		if fix.Basis == nil || fix.Severity == e.Severity() {
			return fix.Regress(e.Last)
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
