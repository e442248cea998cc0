// Package changedetector is the worker that looks for changes for the worse in each workflow. It
// reads a workflow's series from the index, has package shift test them, and revises the stored
// changes to match. It imports shift, the query packages, the workspace, persistence and protocol.
package changedetector

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// Worker returns the project's change detector. Its cursor is the changes.Queue, which the indexer
// adds to in the commit that indexes the traces. A workflow leaves the queue in the commit that
// stores its changes, so a crash only repeats work.
func Worker(w *workspace.Workspace) workspace.Worker {
	return workspace.Worker{Name: workspace.ChangeDetector, Step: (&worker{w: w}).step}
}

// worker holds the detector's state between steps. Losing it changes no result.
type worker struct {
	w     *workspace.Workspace
	pacer pacer
	// allowance is the result of sharedAllowance in the last pass.
	allowance int
}

// step runs a pass if the queue has work and one is due, and returns when to run next.
func (wk *worker) step(ctx context.Context) (time.Time, error) {
	if time.Now().Before(wk.pacer.notBefore) {
		return wk.pacer.notBefore, nil
	}
	// The queue is read before the index, so the pass sees all that it stands for.
	began := time.Now()
	var queue changes.Queue
	err := wk.w.Read(ctx, func(r persistence.Reader) (err error) {
		queue, err = changes.ReadQueue(r, wk.w.ID)
		return err
	})
	if err != nil || queue.Records() == 0 {
		return time.Time{}, err
	}
	_, unindexed := wk.w.Spans.Backlog.Lag()
	if due := wk.pacer.due(time.Now(), queue.Total(), unindexed > 0); time.Now().Before(due) {
		wk.pacer.postpone(time.Now(), time.Since(began))
		return due, wk.compact(ctx, queue)
	}
	if err := wk.pass(ctx, queue); err != nil || len(queue.Backlog) == 0 {
		return time.Time{}, err
	}
	return time.Now(), nil
}

// compact replaces a long queue with one record, so that reading it stays cheap.
func (wk *worker) compact(ctx context.Context, queue changes.Queue) error {
	const maxRecords = 64
	if queue.Records() <= maxRecords {
		return nil
	}
	return wk.w.Update(ctx, func(b *persistence.Batch) error {
		queue.Save(b, wk.w.ID)
		return nil
	})
}

// pass examines the queued workflows, those that have waited longest first, for up to
// maxPassTime. It removes them from the queue's backlog, and commits that with their changes.
func (wk *worker) pass(ctx context.Context, queue changes.Queue) error {
	view, err := wk.w.Index.LatestView(ctx, wk.w.Cutoff())
	if err != nil {
		return err
	}
	defer view.Close()
	if view.OutdatedCount() > 0 { // Some traces lack their columns until they have been reindexed.
		wk.pacer.notBefore = time.Now().Add(reindexWait)
		return nil
	}
	reader, err := query.On(ctx, wk.w, workspace.View{View: view})
	if err != nil {
		return err
	}
	var cost time.Duration
	defer func() { wk.pacer.charge(time.Now(), cost) }()
	run := func(work func() error) error {
		return wk.w.RunFair(ctx, func() error {
			began := time.Now()
			defer func() { cost += time.Since(began) }()
			return work()
		})
	}
	var workflows map[string]*workflow
	err = run(func() error {
		workflows = workflowsIn(view)
		return wk.expand(queue.Backlog, view, workflows)
	})
	if err != nil {
		return err
	}
	fields := sync.OnceValues(func() ([]*field.Field, error) { return reader.Fields(ctx, query.Selection{}) })
	var edits edits
	for n, name := range longestWaitingFirst(queue.Backlog) {
		if n > 0 && cost > maxPassTime {
			break
		}
		examination := &examination{w: wk.w, reader: reader, run: run, fields: fields, name: name, workflow: workflows[name], allowance: wk.allowance}
		if err := examination.examine(ctx, &edits); err != nil {
			return err
		}
		delete(queue.Backlog, name)
	}
	return wk.commit(ctx, queue, edits)
}

// expand adds every workflow to the backlog if something has happened that concerns them all.
// That includes those that have a stored change and no trace left.
func (wk *worker) expand(backlog changes.Backlog, view *index.View, workflows map[string]*workflow) error {
	allowance := sharedAllowance(workflows)
	_, concernsAll := backlog[changes.AllWorkflows]
	concernsAll = concernsAll || wk.allowance != 0 && wk.allowance != allowance
	wk.allowance = allowance
	if !concernsAll {
		return nil
	}
	delete(backlog, changes.AllWorkflows)
	for name, w := range workflows {
		if w.traces >= minTraces {
			backlog.Add(name)
		}
	}
	stored, err := changes.All(view.Snapshot, wk.w.ID)
	for _, c := range stored {
		backlog.Add(c.Workflow)
	}
	return err
}

// sharedAllowance returns among how many workflows the allowance for false alarms is divided. It
// grows in large steps, so that one workflow's result seldom depends on when the others arrived.
func sharedAllowance(workflows map[string]*workflow) int {
	const step = 32
	watched := 0
	for _, w := range workflows {
		if w.traces >= minTraces {
			watched++
		}
	}
	allowance := step
	for allowance < watched {
		allowance *= step
	}
	return allowance
}

func longestWaitingFirst(backlog changes.Backlog) []string {
	return slices.SortedFunc(maps.Keys(backlog), func(a, b string) int {
		return cmp.Or(cmp.Compare(backlog[a].First, backlog[b].First), cmp.Compare(a, b))
	})
}

// edits are the changes that a pass stores and deletes.
type edits struct{ put, deleted []changes.Change }

// add notes the difference between a workflow's stored changes and their revision.
func (e *edits) add(stored, revised []changes.Change) {
	for _, c := range revised {
		if !slices.ContainsFunc(stored, func(old changes.Change) bool { return reflect.DeepEqual(old, c) }) {
			e.put = append(e.put, c)
		}
	}
	for _, old := range stored {
		if !slices.ContainsFunc(revised, func(c changes.Change) bool { return c.ID == old.ID }) {
			e.deleted = append(e.deleted, old)
		}
	}
}

// commit stores the edits and what is left of the queue, and has the investigator look at them.
func (wk *worker) commit(ctx context.Context, queue changes.Queue, e edits) error {
	edited := len(e.put)+len(e.deleted) > 0
	err := wk.w.Update(ctx, func(b *persistence.Batch) error {
		queue.Save(b, wk.w.ID)
		for _, c := range e.put {
			c.Put(b, wk.w.ID)
		}
		for _, c := range e.deleted {
			c.Delete(b, wk.w.ID)
		}
		if edited {
			judgments.RequestInvestigation(b, wk.w.ID)
		}
		return nil
	})
	if err == nil && edited {
		wk.w.Wake(workspace.Investigator)
	}
	return err
}
