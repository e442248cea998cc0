package investigator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/detect/triage"
)

// maxCompared is how many of a workflow's incidents are compared with each other. The smallest of
// any more are each a problem of their own.
const maxCompared = 100

// grouping is a workflow's problems, with a digest of the data that they were found in.
type grouping struct {
	digest   string
	problems []problem
}

// problem is a triage.Problem without its traces, so that it can be kept between passes.
type problem struct {
	lead    ident.ID
	related []ident.ID
	// equivalent are the related incidents that hold most of the lead's traces.
	equivalent []ident.ID
	background bool
}

// examine groups a workflow's incidents into problems, and checks its dismissed and resolved fixes.
// It does neither if the workflow is as it was for the previous grouping.
func (p *pass) examine(ctx context.Context, wf *workflow, previous grouping) (g grouping, err error) {
	g.digest = fmt.Sprintln(wf.traces, wf.lastArrival, digestOfIncidents(wf.incidents))
	if g.digest == previous.digest {
		return previous, nil
	}
	g.problems, err = p.group(ctx, wf)
	if err != nil {
		return g, err
	}
	return g, p.watch(ctx, wf)
}

// digestOfIncidents returns a digest of the incidents' ids and counts, and of all that is known
// about those that are changes.
func digestOfIncidents(all []*incidents.Incident) string {
	hash := sha256.New()
	for _, incident := range all {
		fmt.Fprintln(hash, incident.ID, incident.Count, incident.Change)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// group finds the problems of which a workflow's incidents are symptoms.
func (p *pass) group(ctx context.Context, wf *workflow) (problems []problem, err error) {
	compared := slices.SortedStableFunc(slices.Values(wf.incidents), func(a, b *incidents.Incident) int { return cmp.Compare(b.Count, a.Count) })
	// No trace is in two incidents of errors, so those need comparing only with other kinds.
	limit := 0
	if slices.ContainsFunc(compared, func(i *incidents.Incident) bool { return i.Kind != incidents.Error }) {
		limit = maxCompared
	}
	var symptoms []*triage.Symptom
	for n, incident := range compared {
		if n >= limit && incident.Change == nil {
			problems = append(problems, problem{lead: incident.ID})
			continue
		}
		s, err := p.measureSymptom(ctx, wf, incident)
		if err != nil {
			return nil, err
		}
		symptoms = append(symptoms, s)
	}
	return problems, p.w.RunFair(ctx, func() error {
		for _, found := range triage.Group(symptoms, wf.traces) {
			problems = append(problems, summarize(found))
		}
		return nil
	})
}

func summarize(found *triage.Problem) problem {
	summary := problem{lead: found.Lead.ID, background: found.Background}
	for _, s := range found.Related {
		summary.related = append(summary.related, s.ID)
		if 2*len(triage.Intersect(s.Rows, found.Lead.Rows)) >= len(found.Lead.Rows) {
			summary.equivalent = append(summary.equivalent, s.ID)
		}
	}
	return summary
}

// measureSymptom describes an incident as a symptom, with its traces.
func (p *pass) measureSymptom(ctx context.Context, wf *workflow, incident *incidents.Incident) (*triage.Symptom, error) {
	meter, err := p.meterOf(ctx, wf)
	if err != nil {
		return nil, err
	}
	s := symptomOf(incident)
	s.Rows, err = meter.IncidentRows(ctx, incident)
	if err != nil || !s.IsChange {
		return s, err
	}
	s.Usual, err = meter.UsualShare(ctx, incident.Change)
	if err == nil && s.Directness == triage.Total {
		s.Excess, err = meter.Excess(ctx, incident.Change, s.Rows)
	}
	return s, err
}

// classifierSymptoms says how direct the findings of each built-in classifier are, and which are
// guesses about wording. Any other detection is taken to find a fault.
var classifierSymptoms = map[string]triage.Symptom{
	"jailbreak":         {Directness: triage.Fault, Heuristic: true},
	"jailbreaking":      {Directness: triage.Fault, Heuristic: true},
	"incomplete_answer": {Directness: triage.Outcome},
	"hallucination":     {Directness: triage.Outcome, Heuristic: true},
	"task_failure":      {Directness: triage.Outcome, Heuristic: true},
	"refusals":          {Directness: triage.Outcome, Heuristic: true, Events: []string{shift.RefusalRate}},
	"user_frustration":  {Directness: triage.Reaction, Heuristic: true},
}

// changeDirectness says how direct each kind of change is. The other kinds are totals.
var changeDirectness = map[string]triage.Directness{
	shift.StepLatency: triage.StepChange, shift.MissingStep: triage.StepChange, shift.RetryRate: triage.StepChange,
	shift.RetrievalScore: triage.StepChange, shift.EmptyRetrieval: triage.StepChange,
	shift.JSONOutput: triage.Outcome, shift.RefusalRate: triage.Outcome, shift.Score: triage.Reaction,
}

// symptomOf describes an incident as a symptom, without its traces.
func symptomOf(incident *incidents.Incident) *triage.Symptom {
	s := triage.Symptom{Directness: triage.Exception, Events: []string{shift.ErrorRate}}
	switch {
	case incident.Change != nil:
		s = triage.Symptom{Directness: cmp.Or(changeDirectness[incident.Change.Signals[0].Kind], triage.Total), IsChange: true}
		for _, signal := range incident.Change.Signals {
			if signal.Kind == shift.DetectionRate {
				s.Events = append(s.Events, signal.Detection.String())
			} else {
				s.Events = append(s.Events, signal.Kind)
			}
		}
	case incident.Detected != nil:
		s = classifierSymptoms[gjson.GetBytes(incident.Detected.Rule.Config, "classifier_slug").Str]
		s.Directness, s.Events = cmp.Or(s.Directness, triage.Fault), append(slices.Clip(s.Events), incident.Detected.ID.String())
	case incident.Cured:
		s.Cured, s.Events = true, append(s.Events, shift.RetryRate)
	}
	s.ID = incident.ID
	return &s
}
