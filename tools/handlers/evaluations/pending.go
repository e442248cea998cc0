package evaluations

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/workspace"
)

// storedAndPendingEntries returns a trace's stored entries, and then a pending run for each question
// that the model has yet to close. Those runs are never stored, so no crash or change
// of a detection can leave one behind.
func storedAndPendingEntries(ctx context.Context, w *workspace.Workspace, t *workspace.Trace) (entries []judgments.Entry, err error) {
	// Asked before the read, so that a trace on its way from the backlog to the judge's queue is
	// seen in one of them.
	unscored, err := w.Spans.Backlog.Has(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	unscored = unscored || !t.IsFinal()
	compiled, err := scoring.CompileAll(ctx, w)
	if err != nil {
		return nil, err
	}
	err = w.Read(ctx, func(r persistence.Reader) error {
		if entries, err = judgments.ReadEntries(r, w.ID, t.ID, t.ExportedEvaluations); err != nil {
			return err
		}
		for _, q := range compiled.Questions() {
			run, err := pendingRun(r, w.ID, q, t, unscored)
			if err != nil {
				return err
			}
			if run == nil {
				continue
			}
			if w.Model != nil {
				run.Judge = w.Model.Name
			}
			entries = append(entries, judgments.Entry{Question: q.Rule.Question(), Run: run})
		}
		return nil
	})
	return entries, err
}

// pendingRun returns a pending run if the question's judge task is queued or is about to be, and
// otherwise nil.
func pendingRun(r persistence.Reader, project ident.ID, q scoring.Question, t *workspace.Trace, unscored bool) (*judgments.Run, error) {
	c, covered := q.Task(t)
	if !covered {
		return nil, nil
	}
	verdict, err := c.Verdict(r, project)
	if err != nil || verdict.Closed {
		return nil, err
	}
	queued, err := c.Queued(r, project)
	if err != nil {
		return nil, err
	}
	f, backfilling, err := detections.BackfillOf(r, project, q.Detection)
	if unscored || queued || backfilling && t.Start >= f.RequestedAt.Add(-detections.BackfillPeriod) {
		return &judgments.Run{Status: "pending", CreatedAt: max(c.Updated, q.Detection.Backfill, verdict.At)}, err
	}
	return nil, err
}
