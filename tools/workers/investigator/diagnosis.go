package investigator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/workers/investigator/playbook"
)

const (
	// loopCalls is how many identical calls make a loop.
	loopCalls = 4
	// A pattern explains a problem if it is in at least minPatternShare of the affected traces,
	// which is at least minPatternGap more than its share of the unaffected ones.
	minPatternShare = 0.6
	minPatternGap   = 0.35
)

// diagnosis is the kind of a problem, and the step to work on.
type diagnosis struct {
	playbook.Playbook
	// decidedBy says what decided the kind.
	decidedBy string
	suspect   *stepTotals
	// pattern says in how many traces the suspect misbehaves, if that decided the kind.
	pattern string
}

// diagnose picks the playbook and the step to work on. It starts from the change, the detection or
// the error. If that says little, it looks for a pattern in most of the affected traces.
func (inv *investigation) diagnose() diagnosis {
	if c := inv.incident.Change; c != nil {
		return inv.diagnoseChange(c.Signals[0])
	}
	o := inv.example
	d := diagnosis{Playbook: playbook.ForError(o.errorClass, o.text, o.focus.kind), decidedBy: "the error's class and wording", suspect: o.focus}
	if detection := inv.incident.Detected; detection != nil {
		d.Playbook, d.decidedBy = playbook.ForDetection(detection, inv.incident.Reason, o.text), "the detection's rule"
	}
	if !d.Vague && d.Kind != playbook.ForLoop().Kind {
		return d
	}
	for _, pattern := range []struct {
		playbook playbook.Playbook
		does     string
		shows    func(*stepTotals) bool
	}{
		{playbook.ForLoop(), fmt.Sprintf("is called %d or more times with the same arguments", loopCalls), func(s *stepTotals) bool { return s.repeats >= loopCalls }},
		{playbook.ForEmptyRetrieval(), "returns no results", func(s *stepTotals) bool { return s.emptyRetrievals > 0 }},
	} {
		step, hits := findStep(inv.affected, pattern.shows)
		_, others := findStep(inv.unaffected, pattern.shows)
		affected, unaffected := rate{hits, len(inv.affected)}, rate{others, len(inv.unaffected)}
		if affected.share() >= minPatternShare && affected.share()-unaffected.share() >= minPatternGap {
			counts := fmt.Sprintf("%s in %d of the %d affected traces that were read, and in %d of %d others", pattern.does, hits, affected.traces, others, unaffected.traces)
			return diagnosis{pattern.playbook, "the calls in the affected traces", step, counts}
		}
	}
	return d
}

// stepQuantities have, for a kind of change, what a step adds to its figure.
var stepQuantities = map[string]func(*stepTotals) float64{
	shift.Cost:           func(s *stepTotals) float64 { return s.dollars },
	shift.Tokens:         func(s *stepTotals) float64 { return s.tokens },
	shift.CachedShare:    func(s *stepTotals) float64 { return s.dollars },
	shift.LLMCalls:       func(s *stepTotals) float64 { return s.modelCalls },
	shift.ToolCalls:      func(s *stepTotals) float64 { return s.toolCalls },
	shift.Latency:        func(s *stepTotals) float64 { return s.selfMillis },
	shift.RetryRate:      func(s *stepTotals) float64 { return s.failures },
	shift.RetrievalScore: func(s *stepTotals) float64 { return s.retrievals },
	shift.EmptyRetrieval: func(s *stepTotals) float64 { return s.retrievals + s.emptyRetrievals },
}

// diagnoseChange picks the playbook and the step for a change's leading signal.
func (inv *investigation) diagnoseChange(signal changes.Signal) diagnosis {
	o := inv.example
	d := diagnosis{Playbook: playbook.ForChange(signal.Kind).Playbook, decidedBy: "the figure that changed"}
	switch signal.Kind {
	case shift.StepLatency, shift.MissingStep:
		d.suspect, _ = findStep(slices.Concat([]*observation{o}, inv.affected, inv.unaffected), func(s *stepTotals) bool { return s.key == signal.Subject || s.name == signal.Subject })
	case shift.ErrorRate, shift.DetectionRate:
		d.suspect = o.focus
	case shift.RefusalRate, shift.Score, shift.JSONOutput:
		for _, step := range o.steps { // The last model call gives the answer.
			if step.modelCalls > 0 {
				d.suspect = step
			}
		}
	default:
		d.suspect = inv.stepThatGrewMost(stepQuantities[signal.Kind])
	}
	d.suspect = cmp.Or(d.suspect, o.focus)
	if o.text != "" && (signal.Kind == shift.ErrorRate || signal.Kind == shift.RetryRate) {
		d.Playbook = d.WithAdviceOf(playbook.ForError(o.errorClass, o.text, o.focus.kind))
	}
	for _, i := range inv.related {
		if signal.Kind == shift.DetectionRate && i.Detected != nil && i.Detected.ID == signal.Detection {
			flagged := playbook.ForDetection(i.Detected, i.Reason, "")
			d.Playbook = d.WithAdviceOf(flagged)
			d.Category, d.Label = flagged.Category, flagged.Label
			break
		}
	}
	if d.suspect.kind == trace.LLM && d.Category == "tool" {
		d.Category = "model"
	}
	return d
}

// stepThatGrewMost returns the step of the affected traces whose mean quantity exceeds that of the
// unaffected ones by most. It returns nil if no step has any of the quantity.
func (inv *investigation) stepThatGrewMost(quantity func(*stepTotals) float64) (most *stepTotals) {
	growth := map[string]float64{}
	for _, o := range inv.unaffected {
		for _, step := range o.steps {
			growth[step.name] -= quantity(step) / float64(len(inv.unaffected))
		}
	}
	var candidates []*stepTotals
	for _, o := range inv.affected {
		for _, step := range o.steps {
			growth[step.name] += quantity(step) / float64(len(inv.affected))
			if quantity(step) > 0 {
				candidates = append(candidates, step)
			}
		}
	}
	if candidates == nil {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b *stepTotals) int { return cmp.Compare(growth[a.name], growth[b.name]) })
}
