package investigator

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/triage"
)

// watch brings back the resolved and the dismissed fixes of a workflow whose problems have returned.
func (p *pass) watch(ctx context.Context, wf *workflow) (err error) {
	for _, incident := range wf.incidents {
		for _, fix := range p.fixesOf[incident.ID] {
			switch {
			case fix.Status == fixes.Resolved && incident.Last > fix.ResolvedAt:
				err = p.reopenIfRegressed(ctx, wf, fix, incident)
			case fix.Status == fixes.Archived && wf.lastArrival > fix.DismissedAt() && incident.Count > triage.MinReturnFailures:
				err = p.returnIfGrown(ctx, wf, fix, incident)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) reopenIfRegressed(ctx context.Context, wf *workflow, fix *fixes.Fix, incident *incidents.Incident) error {
	meter, err := p.meterOf(ctx, wf)
	if err != nil {
		return err
	}
	result, err := meter.Verify(ctx, fix, incident)
	if err != nil || !result.Regressed {
		return err
	}
	return p.w.Fixes.Reopen(ctx, fix.ID, fix.ResolvedAt)
}

func (p *pass) returnIfGrown(ctx context.Context, wf *workflow, fix *fixes.Fix, incident *incidents.Incident) error {
	meter, err := p.meterOf(ctx, wf)
	if err != nil {
		return err
	}
	rows, err := meter.IncidentRows(ctx, incident)
	if err != nil {
		return err
	}
	reason := triage.ReturnReason(meter.Traces(rows), fix.DismissedAt(), incident.Change == nil)
	if reason == "" {
		return nil
	}
	p.revisitAt(time.Now()) // The next pass brings the draft up to date.
	return p.w.Fixes.ReturnToDraft(ctx, fix.ID, fix.DismissedAt(), reason)
}
