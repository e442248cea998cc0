package investigator

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
)

// author is the source of the investigator's fixes, and the editor of its versions.
const author = "neatlogs_agent"

// investigate runs some investigations, and returns their drafts. One that fails does not hold
// up the others.
func investigate(ctx context.Context, view *index.View, investigations []*investigation) (drafts []*draft, err error) {
	for _, inv := range investigations {
		d, failure := inv.run(ctx, view)
		err = errors.Join(err, failure)
		if d != nil {
			drafts = append(drafts, d)
		}
	}
	return drafts, err
}

// saveDrafts has the model, if there is one, reword the drafts that say something new, and then
// saves them all.
func (wk *worker) saveDrafts(ctx context.Context, drafts []*draft) (err error) {
	var rewording sync.WaitGroup
	for _, d := range drafts {
		if d.causeChanged && wk.w.Model != nil {
			rewording.Go(func() { d.reword(ctx, wk.w) })
		}
	}
	rewording.Wait()
	for _, d := range drafts {
		err = errors.Join(err, wk.saveDraft(ctx, d))
		if d.fix.Basis.Cause == "" {
			wk.recheckAt = time.Now().Add(recheckDelay)
		}
	}
	return err
}

// saveDraft creates a fix, or brings an untouched draft up to date. That gets a new
// version only if the conclusion has changed.
func (wk *worker) saveDraft(ctx context.Context, d *draft) error {
	if d.causeChanged {
		if err := wk.w.Spans.AddQuotations(ctx, d.quotations.Annotations, wk.w.Cutoff()); err != nil {
			return err
		}
	}
	if d.isNew {
		return wk.w.Fixes.Create(ctx, d.fix, d.content, author, d.record)
	}
	_, err := wk.w.Fixes.Edit(ctx, d.fix.ID, func(e *fixes.Edit) (bool, error) {
		if e.Basis == nil {
			return false, nil
		}
		e.Basis, e.Severity = d.fix.Basis, d.fix.Severity
		if d.causeChanged {
			e.Title, e.Category, e.Label, e.Confidence = d.fix.Title, d.fix.Category, d.fix.Label, d.fix.Confidence
			e.Quotations = append(e.Quotations, d.fix.Quotations...)
			e.AddVersion(d.content, author)
			e.SetInvestigation(d.record)
		}
		return true, nil
	})
	return err
}
