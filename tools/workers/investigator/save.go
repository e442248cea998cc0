package investigator

import (
	"context"
	"errors"
	"sync"
	"time"
)

// author is the source of the investigator's fixes, and the editor of its versions.
const author = "neatlogs_agent"

// investigate runs the investigations of some tasks. One that fails does not hold up the others.
func (p *pass) investigate(ctx context.Context, tasks []*task) (err error) {
	for _, t := range tasks {
		inv := &investigation{w: p.w, set: p.incidents, incident: t.incident, related: t.related}
		var failure error
		t.draft, failure = inv.run(ctx, p.view)
		err = errors.Join(err, failure)
	}
	return err
}

// isNoise reports whether the investigation found no cause for a problem at a background rate.
func (t *task) isNoise() bool { return t.background && len(t.draft.fix.Causes) == 0 }

// saveDrafts has the model, if there is one, reword the drafts of some tasks, and then saves them.
func (p *pass) saveDrafts(ctx context.Context, tasks []*task) (err error) {
	var rewording sync.WaitGroup
	for _, t := range tasks {
		if t.draft != nil && !t.isNoise() && p.w.Model != nil {
			rewording.Go(func() { t.draft.reword(ctx, p.w) })
		}
	}
	rewording.Wait()
	for _, t := range tasks {
		if t.draft == nil {
			continue
		}
		failure := p.saveDraft(ctx, t)
		if failure == nil {
			*t.attempt = attempt{t.rate(), t.symptoms(), t.attempt.backoff.After(time.Now(), t.attempt.rate, t.rate())}
			failure = p.withdraw(ctx, t.duplicates)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// saveDraft creates a task's fix, brings it up to date, or withdraws it if it is only noise.
func (p *pass) saveDraft(ctx context.Context, t *task) error {
	if t.isNoise() && t.fix == nil {
		return nil
	}
	if t.isNoise() && t.fix.IsUntouched() {
		return p.w.Fixes.Withdraw(ctx, t.fix.ID)
	}
	d := t.draft
	if err := p.w.Spans.AddQuotations(ctx, d.quotations.Annotations, p.w.Cutoff()); err != nil {
		return err
	}
	basis := d.fix.Basis
	basis.Failing, basis.Traces, basis.Symptoms, basis.OfChange = t.rate().Failing, t.rate().Traces, t.symptoms(), t.incident.Change != nil
	if t.fix != nil {
		return p.w.Fixes.Revise(ctx, t.fix.ID, d.fix, d.content, d.record)
	}
	d.fix.Related = t.relatedIDs()
	return p.w.Fixes.Create(ctx, d.fix, d.content, author, d.record)
}
