package investigator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/triage"
)

// quotaRecheck is how soon an incident that its workflow's quota refused is considered again.
const quotaRecheck = time.Hour

// task is an investigation of a problem's leading incident, to write or to update its draft.
type task struct {
	incident *incidents.Incident
	// related are the problem's other symptoms that have no fix of their own.
	related    []*incidents.Incident
	background bool
	workflow   *workflow
	// fix is the draft to update, or nil.
	fix *fixes.Fix
	// duplicates are the untouched drafts of the problem's other symptoms, which go once it is saved.
	duplicates []*fixes.Fix
	attempt    *attempt
	// draft is the result. It stays nil if no trace of the incident could be read.
	draft *draft
}

// attempt is the latest investigation of an incident by this process.
type attempt struct {
	// rate is what it saw, and is zero if there was none.
	rate     triage.Rate
	symptoms string
	backoff  triage.Backoff
}

func (t *task) rate() triage.Rate {
	return triage.Rate{Failing: t.incident.Count, Traces: max(t.workflow.traces, t.incident.Count)}
}

func (t *task) symptoms() string {
	return digestOfIncidents(append([]*incidents.Incident{t.incident}, t.related...))
}

func (t *task) relatedIDs() (ids []ident.ID) {
	for _, incident := range t.related {
		ids = append(ids, incident.ID)
	}
	return ids
}

func (t *task) request() triage.Request {
	return triage.Request{
		Workflow: t.workflow.name, Severity: t.incident.Severity(), Count: t.incident.Count,
		IsChange: t.incident.Change != nil, HasFix: t.fix != nil,
	}
}

// owner returns the fix that a problem's symptoms share, or nil. One that a person has touched
// comes first, if it is about the lead or about mostly the same traces.
func (p *pass) owner(pr problem) *fixes.Fix {
	for _, id := range append([]ident.ID{pr.lead}, pr.equivalent...) {
		for _, fix := range p.fixesOf[id] {
			if !fix.IsUntouched() {
				return fix
			}
		}
	}
	if drafts := p.fixesOf[pr.lead]; len(drafts) > 0 {
		return drafts[0]
	}
	return nil
}

// planProblem leaves a problem with one fix for all its symptoms, and schedules an investigation if
// it has none or that draft is out of date. previous may be nil.
func (p *pass) planProblem(ctx context.Context, wf *workflow, pr problem, previous *attempt) error {
	t := &task{incident: p.incidents.Find(pr.lead), background: pr.background, workflow: wf, attempt: previous}
	owner := p.owner(pr)
	if owner != nil && owner.IsUntouched() && t.incident.Cured && len(p.incidents.OfFix(owner)) == 1 {
		owner = nil
	}
	for _, id := range append([]ident.ID{pr.lead}, pr.related...) {
		hasOwnFix := id == pr.lead && owner == nil
		for _, fix := range p.fixesOf[id] {
			if fix != owner && fix.IsUntouched() && !fix.Basis.IsOfFirstRelease() && p.isMain(id, fix) {
				t.duplicates = append(t.duplicates, fix)
			} else {
				hasOwnFix = true
			}
		}
		if !hasOwnFix {
			t.related = append(t.related, p.incidents.Find(id))
		}
	}
	if owner == nil && !t.incident.Cured {
		p.schedule(t)
		return nil
	}
	err := p.withdraw(ctx, t.duplicates)
	if owner == nil {
		return err
	}
	p.related[owner.ID] = append(p.related[owner.ID], t.relatedIDs()...)
	if owner.Basis == nil || !p.isMain(pr.lead, owner) || t.incident.Count < triage.MinTraces {
		return err
	}
	t.fix, t.duplicates = owner, nil
	p.schedule(t)
	if severity := t.incident.Severity(); severity != owner.Severity {
		err = errors.Join(err, p.w.Fixes.SetSeverity(ctx, owner.ID, severity))
	}
	return err
}

// saveRelated stores the related incidents of those of a workflow's fixes for which they have changed.
func (p *pass) saveRelated(ctx context.Context, wf *workflow) (err error) {
	for _, incident := range wf.incidents {
		for _, fix := range p.fixesOf[incident.ID] {
			if !slices.Equal(fix.Related, p.related[fix.ID]) {
				err = errors.Join(err, p.w.Fixes.SetRelated(ctx, fix.ID, p.related[fix.ID]))
			}
		}
	}
	return err
}

// schedule adds a task to those that are due, or asks for a pass when it will be. It does neither
// if the last investigation saw the incident as it is.
func (p *pass) schedule(t *task) {
	if t.incident.Count < triage.MinTraces {
		return
	}
	// A problem that needs a draft and has none must not wait for what an earlier draft saw.
	if t.attempt == nil || t.fix == nil && !t.background {
		t.attempt = &attempt{}
		if t.fix != nil {
			t.attempt.rate, t.attempt.symptoms = triage.Rate{Failing: t.fix.Basis.Failing, Traces: t.fix.Basis.Traces}, t.fix.Basis.Symptoms
		}
	}
	p.attempts[t.incident.ID] = t.attempt
	if t.attempt.rate == t.rate() && t.attempt.symptoms == t.symptoms() {
		return
	}
	if at := t.attempt.backoff.Due(t.attempt.rate, t.rate(), t.workflow.lastArrival.Go()); at.After(time.Now()) {
		p.revisitAt(at)
		return
	}
	p.due = append(p.due, t)
}

// admitted returns the tasks that are due and within their workflows' quotas, in the order to run them.
func (p *pass) admitted() (tasks []*task) {
	for _, t := range triage.Order(p.due, (*task).request) {
		if t.fix != nil || len(t.duplicates) > 0 || t.workflow.quota.Admit(t.request()) {
			tasks = append(tasks, t)
		} else {
			p.revisitAt(time.Now().Add(quotaRecheck))
		}
	}
	return tasks
}
