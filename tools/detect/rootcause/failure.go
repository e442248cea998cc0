package rootcause

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/explain"
)

// repeatedCall is the reason that a loop of tool calls is flagged for.
const repeatedCall = "repeated_call"

// inputReasons are the reasons for which a user's message is flagged.
var inputReasons = []string{"frustration", "jailbreak"}

// diagnoseFailure compares the traces of an error or a detection with the others that reached the
// same step.
func (s *search) diagnoseFailure(ctx context.Context, p explain.Problem) (_ *explain.Diagnosis, err error) {
	i := s.incident
	p.Step, p.Repeats = stepOf(i), i.Reason == repeatedCall
	p.InInput = slices.Contains(inputReasons, i.Reason)
	reached := []fixes.Condition{inWorkflow(i)}
	if p.Step != nil {
		reached = append(reached, equal(p.Step.Field, p.Step.Name))
	}
	if p.Step != nil && i.Kind == incidents.Error {
		// A step that failed in other words may have the same fault, so it is no evidence of passing.
		reached = append(reached, equal("status", "OK"))
	}
	p.Scope.Where, err = query.Compile(reached...)
	if err != nil {
		return nil, err
	}
	d, err := explain.Diagnose(ctx, s.workspace, s.reader, p)
	if err != nil || len(d.Causes) > 0 || d.Began != nil || p.Step == nil {
		return d, err
	}
	return s.blameNewStep(ctx, p, d)
}

// blameNewStep looks for the release that brought a step which has failed since it first ran. It
// returns the earlier diagnosis unless every failure is since that release.
func (s *search) blameNewStep(ctx context.Context, p explain.Problem, earlier *explain.Diagnosis) (_ *explain.Diagnosis, err error) {
	p.OnlyReleases = true
	p.Scope.Where, err = query.Compile(inWorkflow(s.incident))
	if err != nil {
		return nil, err
	}
	d, err := explain.Diagnose(ctx, s.workspace, s.reader, p)
	if err != nil || d.Began == nil || *d.Began != s.incident.First {
		return earlier, err
	}
	return d, nil
}

// stepOf returns the step at which an incident's traces go wrong, or nil if it has none. A
// detection may flag the answer for what a tool did, and then the step is that tool.
func stepOf(i *incidents.Incident) *explain.Step {
	switch {
	case i.Tool != "" && i.Kind == incidents.Detection:
		return &explain.Step{Field: "tool_name", Name: i.Tool}
	case i.Step != "":
		return &explain.Step{Field: "step", Name: i.Step}
	}
	return nil
}
