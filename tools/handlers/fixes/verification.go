package fixes

import (
	"context"

	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/triage"
	"github.com/callboard/callboard/tools/detect/verification"
)

// Verification says whether a resolved fix has held. It has evidence if the fix has an incident
// whose traces still exist.
type Verification struct {
	stored.Verification
	*Evidence
}

// Evidence counts the traces in which a fix's problem could occur, and those in which it did.
type Evidence struct {
	// Conditions select those traces among the workflow's.
	Conditions   []stored.Condition `json:"conditions"`
	TracesSince  int                `json:"traces_since"`
	FailedSince  int                `json:"failed_since"`
	TracesBefore int                `json:"traces_before"`
	FailedBefore int                `json:"failed_before"`
	verification.Figures
}

// verification returns the state of a resolved fix's watch, with its evidence. A verdict of verified
// is stored, since the traces that it rests on may expire.
func (r *reader) verification(ctx context.Context, fix *stored.Fix) (*Verification, error) {
	if fix.Verification == nil {
		return nil, nil
	}
	evidence, result, err := r.evidence(ctx, fix)
	shown := &Verification{*fix.Verification, evidence}
	if err != nil || shown.Status != stored.Watching || result.Regressed { // The investigator reopens it.
		return shown, err
	}
	if !result.IsVerified() {
		if wire.Now() < shown.Until {
			return shown, nil
		}
		hadTraffic, err := r.hadTraffic(ctx, fix)
		if err != nil || !hadTraffic {
			shown.Status = stored.Inconclusive
			return shown, err
		}
	}
	shown.Status = stored.Verified
	return shown, r.w.Fixes.Verify(ctx, fix.ID, fix.ResolvedAt)
}

// evidence measures a fix's problem before and since its resolution. It returns nil if the fix has no incident.
func (r *reader) evidence(ctx context.Context, fix *stored.Fix) (e *Evidence, result verification.Result, err error) {
	if err := r.loadIncidents(ctx); err != nil {
		return nil, result, err
	}
	covered := r.incidents.OfFix(fix)
	if len(covered) == 0 {
		return nil, result, nil
	}
	meter, err := verification.NewMeter(ctx, r.w, r.view, r.incidents, covered[0].Workflow)
	if err != nil {
		return nil, result, err
	}
	result, err = meter.Verify(ctx, fix, covered[0])
	if err != nil {
		return nil, result, err
	}
	since := triage.RateOf(result.After)
	e = &Evidence{TracesSince: since.Traces, FailedSince: since.Failing, TracesBefore: result.Before.Traces, FailedBefore: result.Before.Failing}
	for _, c := range result.Where {
		e.Conditions = append(e.Conditions, asRule(c))
	}
	e.Figures, err = meter.Figures(ctx, fix, covered[0], result)
	return e, result, err
}

// hadTraffic reports whether any trace of a resolved fix's workflow started while it was watched.
func (r *reader) hadTraffic(ctx context.Context, fix *stored.Fix) (bool, error) {
	traffic := index.Query{Paging: index.Paging{Limit: 1}}
	traffic.Bounds = []index.Bound{index.StartsIn(fix.ResolvedAt, fix.Verification.Until)}
	traffic.Labels = workflowLabels(fix)
	page, err := r.view.Search(ctx, traffic)
	return page.Total > 0, err
}
