package rootcause

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/explain"
	"github.com/callboard/callboard/tools/workspace"
)

// minTraces is the fewest traces that an incident needs for a search. It spares the columns from
// being read for each of thousands of rare errors.
const minTraces = 3

// Find returns the causes of an incident of the set. It must not be called inside RunFair.
func Find(ctx context.Context, w *workspace.Workspace, view *index.View, set *incidents.Set, i *incidents.Incident) (*Result, error) {
	result := &Result{Scope: scopeOf(i), Affected: i.Count}
	if i.Change != nil {
		result.Onset, result.End = i.Change.Since, i.Change.Until
	}
	if i.Count < minTraces {
		return result, nil
	}
	reader, err := query.On(ctx, w, workspace.View{View: view, Complete: true})
	if err != nil {
		return nil, err
	}
	s := &search{workspace: w, reader: reader, set: set, incident: i}
	d, err := s.diagnose(ctx)
	if err != nil {
		return nil, err
	}
	result.Affected, result.Baseline = d.Affected, d.Baseline
	// The traces of a segment that has yet to be rebuilt have no fields, so they would all look alike.
	if reader.Complete() {
		result.add(d)
	}
	return result, nil
}

// search is the state of one call of Find.
type search struct {
	workspace *workspace.Workspace
	reader    *query.Reader
	set       *incidents.Set
	incident  *incidents.Incident
}

// diagnose compares the incident's traces with the finalized ones of its workflow.
func (s *search) diagnose(ctx context.Context) (_ *explain.Diagnosis, err error) {
	var p explain.Problem
	p.Traces, err = s.set.Filter(ctx, s.incident)
	if err != nil {
		return nil, err
	}
	p.Scope.Filter, err = s.finalized(ctx)
	if err != nil {
		return nil, err
	}
	if s.incident.Change != nil {
		return s.diagnoseChange(ctx, p)
	}
	return s.diagnoseFailure(ctx, p)
}

// finalized selects the traces that are complete. One that is still running has yet to fail, and
// would make a problem seem to have stopped.
func (s *search) finalized(ctx context.Context) (index.Filter, error) {
	where, err := query.Compile(equal("ended", true))
	if err != nil {
		return index.Filter{}, err
	}
	ended, err := s.reader.Filter(ctx, where)
	quietSince := int64(wire.Now().Add(-workspace.QuietPeriod))
	return index.Filter{Keep: func(part *index.Part, docs []uint32) ([]uint32, error) {
		hasEnded, err := ended.Keep(part, slices.Clone(docs))
		return slices.DeleteFunc(docs, func(doc uint32) bool {
			_, found := slices.BinarySearch(hasEnded, doc)
			return !found && part.Updated[doc] > quietSince
		}), err
	}}, err
}

// add puts what a diagnosis found in the result. It leaves the period of a change as it is.
func (r *Result) add(d *explain.Diagnosis) {
	for _, cause := range d.Causes {
		c := fixes.Condition{Field: cause.Field, Operator: cause.Operator, Value: cause.Value}
		if c.Operator == "=" {
			c.Operator = ""
		}
		r.Causes = append(r.Causes, fixes.Cause{Condition: c, AffectedShare: cause.AffectedShare, BaselineShare: cause.BaselineShare})
	}
	for _, other := range d.Alternatives {
		r.Alternatives = append(r.Alternatives, fixes.Condition{Field: other.Field, Operator: other.Operator, Value: other.Value})
	}
	for _, release := range d.Cleared {
		r.Cleared = append(r.Cleared, Release{release.Field, release.Value.String(), release.Since, release.Passed})
	}
	if r.Onset != 0 {
		return
	}
	if d.Began != nil {
		r.Onset = *d.Began
	}
	if d.Ended != nil {
		r.End = *d.Ended
	}
}

// scopeOf returns the conditions of the traces in which an incident can occur. They are on fields
// of the trace, so they can be joined with causes that hold on any one span.
func scopeOf(i *incidents.Incident) []fixes.Condition {
	scope := []fixes.Condition{inWorkflow(i)}
	if i.Change == nil && i.Step != "" {
		return append(scope, equal("steps", i.Step))
	}
	if i.Change != nil {
		for _, c := range i.Change.Signals[0].Where {
			if c.Field == "step" {
				scope = append(scope, equal("steps", c.Value))
			}
		}
	}
	return scope
}

func inWorkflow(i *incidents.Incident) fixes.Condition { return equal("workflow_name", i.Workflow) }

func equal(field string, value any) fixes.Condition {
	return fixes.Condition{Field: field, Value: value}
}
