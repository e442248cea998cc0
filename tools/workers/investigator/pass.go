package investigator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/triage"
	"github.com/callboard/callboard/tools/detect/verification"
)

// pass is one comparison of a project's fixes with its incidents, in one view of both.
type pass struct {
	*worker
	view      *index.View
	incidents *incidents.Set
	workflows map[string]*workflow
	// fixesOf has the fixes that were written for each incident, oldest first. There are several if
	// incidents have merged, and several incidents have the same fix if one has been split.
	fixesOf map[ident.ID][]*fixes.Fix
	// disproved are the untouched drafts of changes that no longer exist.
	disproved   []*fixes.Fix
	lastArrival time.Time

	// due are the investigations to run, and next is when another pass is needed.
	due  []*task
	next time.Time
	// related has the incidents that should share each fix, by the fix's id.
	related map[ident.ID][]ident.ID
}

// workflow is what a pass knows about one workflow.
type workflow struct {
	name        string
	traces      int
	lastArrival wire.Time
	// incidents are those that have a fix, or enough traces for one.
	incidents []*incidents.Incident
	quota     triage.Quota
	meter     *verification.Meter // Nil until it is needed.
}

// newPass reads the incidents, the fixes and the workflows' trace counts.
func (wk *worker) newPass(ctx context.Context, view *index.View) (p *pass, err error) {
	p = &pass{worker: wk, view: view, workflows: map[string]*workflow{}, fixesOf: map[ident.ID][]*fixes.Fix{}, related: map[ident.ID][]ident.ID{}}
	return p, wk.w.RunFair(ctx, func() (err error) {
		p.incidents, err = incidents.Load(ctx, wk.w, view)
		if err != nil {
			return err
		}
		p.matchFixes()
		return p.countTraces(ctx)
	})
}

func (p *pass) workflow(name string) *workflow {
	if p.workflows[name] == nil {
		p.workflows[name] = &workflow{name: name}
	}
	return p.workflows[name]
}

// countTraces counts each workflow's traces, and finds when the last one arrived.
func (p *pass) countTraces(ctx context.Context) error {
	var last wire.Time
	err := p.view.Select(ctx, index.Filter{}, func(part *index.Part, docs []uint32) {
		byOrdinal := make([]*workflow, len(part.Names))
		for _, doc := range docs {
			ordinal, arrival := part.Workflow[doc], wire.Time(part.Updated[doc])
			if byOrdinal[ordinal] == nil {
				byOrdinal[ordinal] = p.workflow(part.Names[ordinal])
			}
			wf := byOrdinal[ordinal]
			wf.traces++
			wf.lastArrival, last = max(wf.lastArrival, arrival), max(last, arrival)
		}
	})
	p.lastArrival = last.Go()
	return err
}

// matchFixes finds the incidents of each stored fix, and gives each workflow its incidents.
func (p *pass) matchFixes() {
	all, yesterday := p.incidents.Fixes(), wire.Now().Add(-24*time.Hour)
	for n := range slices.Backward(all) {
		fix := &all[n]
		covered := p.incidents.OfFix(fix)
		for _, incident := range covered {
			p.fixesOf[incident.ID] = append(p.fixesOf[incident.ID], fix)
		}
		if len(covered) == 0 && fix.IsUntouched() && fix.Basis.OfChange {
			p.disproved = append(p.disproved, fix)
		}
		if len(covered) > 0 && fix.CreatedAt > yesterday {
			wf := p.workflow(covered[0].Workflow)
			wf.quota = append(wf.quota, covered[0].Count)
		}
	}
	for _, incident := range p.incidents.All() {
		if incident.Provisional {
			p.revisitAt(time.Now().Add(recheckDelay))
		} else if len(p.fixesOf[incident.ID]) > 0 || incident.Count >= triage.MinTraces {
			wf := p.workflow(incident.Workflow)
			wf.incidents = append(wf.incidents, incident)
		}
	}
}

// isMain reports whether an incident is the one that a fix's text describes.
func (p *pass) isMain(incident ident.ID, fix *fixes.Fix) bool {
	return p.incidents.OfFix(fix)[0].ID == incident
}

// plan makes the changes that need no investigation, and lists the investigations that are due. A
// workflow that fails does not hold up the others.
func (p *pass) plan(ctx context.Context) error {
	if err := p.incidents.SaveAliases(ctx); err != nil {
		return err
	}
	err := p.withdraw(ctx, p.disproved)
	groupings, attempts := p.groupings, p.attempts
	p.groupings, p.attempts = map[string]grouping{}, map[ident.ID]*attempt{}
	for _, name := range slices.Sorted(maps.Keys(p.workflows)) {
		wf := p.workflows[name]
		if len(wf.incidents) == 0 {
			continue
		}
		g, failure := p.examine(ctx, wf, groupings[name])
		wf.meter = nil
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		p.groupings[name] = g
		for _, problem := range g.problems {
			err = errors.Join(err, p.planProblem(ctx, wf, problem, attempts[problem.lead]))
		}
		err = errors.Join(err, p.saveRelated(ctx, wf))
	}
	return err
}

// meterOf returns a workflow's meter.
func (p *pass) meterOf(ctx context.Context, wf *workflow) (m *verification.Meter, err error) {
	if wf.meter == nil {
		m, err = verification.NewMeter(ctx, p.w, p.view, p.incidents, wf.name)
		if err != nil {
			return nil, err
		}
		wf.meter = m
	}
	return wf.meter, nil
}

// revisitAt asks for another pass by some time.
func (p *pass) revisitAt(at time.Time) {
	if p.next.IsZero() || at.Before(p.next) {
		p.next = at
	}
}

func (p *pass) withdraw(ctx context.Context, drafts []*fixes.Fix) (err error) {
	for _, fix := range drafts {
		err = errors.Join(err, p.w.Fixes.Withdraw(ctx, fix.ID))
	}
	return err
}
