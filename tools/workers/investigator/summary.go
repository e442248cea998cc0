package investigator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/rootcause"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/workers/investigator/playbook"
)

// maxSymptoms is how many related symptoms a summary names.
const maxSymptoms = 4

// summary writes the fix's root cause: what happens, to whom and since when, what it costs, and why.
func (r *report) summary() string {
	return joinSentences(r.describeProblem(), r.describeReach(), r.describeCost(), r.describeCauses(), r.describeAlternatives(), r.describeCleared(), r.describePattern(), r.Explanation, r.describeSymptoms())
}

// describeProblem says what happens.
func (r *report) describeProblem() string {
	text := r.headline()
	if c := r.incident.Change; c != nil {
		text += " in " + r.workflowName()
		if len(c.Segment) > 0 {
			text += ", in the traces where " + r.describeConditions(c.Segment...)
		}
		if lead := c.Signals[0]; lead.Kind == shift.Score && !fixes.IsSafeName(lead.Subject) {
			text += ". The question is " + r.quote(r.example.trace, lead.Subject)
		}
	} else if o := r.example; strings.TrimSpace(o.text) != "" && o.reason == "" {
		text += ". The error is " + r.quote(o.trace, o.text)
	} else if strings.TrimSpace(o.text) != "" {
		text += ", as in " + r.quote(o.trace, o.text)
	}
	return text + "."
}

func (r *report) workflowName() string { return r.nameOrQuote(r.example.trace, r.incident.Workflow) }

// describeReach says since when the problem occurs, and how many traces and users it has hit.
func (r *report) describeReach() string {
	m, period := r.impact, r.period()
	when, verb := "Since "+formatTime(period.Since), "has hit"
	if period.Until != 0 {
		when, verb = fmt.Sprintf("From %s until it stopped at %s", formatTime(period.Since), formatTime(period.Until)), "hit"
	}
	var users string
	if m.users > 0 {
		users = formatCount(m.users, "user") + " in "
	}
	if c := r.incident.Change; c != nil {
		text := fmt.Sprintf("%s it %s %s%s.", when, verb, users, formatCount(m.during.hit, "trace"))
		if len(c.Earlier) > 0 {
			text += fmt.Sprintf(" It had %s, the first from %s.", formatCount(len(c.Earlier), "earlier episode"), formatTime(c.Earlier[0].Since))
		}
		return text
	}
	text := fmt.Sprintf("%s it %s %s%d of the %d traces of %s (%s)", when, verb, users, m.during.hit, m.during.traces, r.workflowName(), formatShare(m.during.share()))
	switch {
	case r.found.Onset == 0 || m.before.traces == 0:
		return text + "."
	case m.before.hit == 0:
		return fmt.Sprintf("%s, against none of the %d before.", text, m.before.traces)
	}
	return fmt.Sprintf("%s, against %s of the %d before.", text, formatShare(m.before.share()), m.before.traces)
}

// changes returns the incident's change, if it is one, and those of the related incidents.
func (r *report) changes() (all []*changes.Change) {
	for _, i := range append([]*incidents.Incident{r.incident}, r.related...) {
		if i.Change != nil {
			all = append(all, i.Change)
		}
	}
	return all
}

// describeCost gives the extra cost if the cost per trace rose, and otherwise what the affected
// traces cost. It gives nothing if none of their calls has a price.
func (r *report) describeCost() string {
	const day = 24 * time.Hour
	for _, c := range r.changes() {
		at := slices.IndexFunc(c.Signals, func(s changes.Signal) bool { return s.Kind == shift.Cost })
		if at < 0 {
			continue
		}
		s := c.Signals[at]
		extra := (s.After - s.Before) * float64(s.AfterTraces)
		text := fmt.Sprintf("The extra cost is about %s (%s more a trace, over %s)", formatDollars(extra), formatDollars(s.After-s.Before), formatCount(s.AfterTraces, "trace"))
		if lasted := r.incident.Last.Sub(c.Since); c.Until == 0 && lasted >= day {
			text += fmt.Sprintf(", or %s a day", formatDollars(extra*float64(day)/float64(lasted)))
		}
		return text + "."
	}
	if r.impact.cost == 0 {
		return ""
	}
	text := "The model calls in those traces cost " + formatDollars(r.impact.cost.USD())
	if unpriced := r.impact.unpricedCalls; unpriced > 0 {
		text += ", not counting " + formatCount(unpriced, "call") + " with no price"
	}
	return text + "."
}

// describeCauses says why the problem occurs, or that this is not known.
func (r *report) describeCauses() string {
	causes, m := r.describeConditions(r.tellingCauses()...), r.impact
	switch {
	case causes == "" && len(r.unaffected) == 0:
		return "No cause stands out, since there is no healthy trace to compare with."
	case causes == "":
		return "No cause stands out: nothing that the traces record sets the affected ones apart."
	case causes == r.describeConditions(r.segment()...):
		return "That segment is what sets the affected traces apart."
	case r.incident.Change != nil:
		return fmt.Sprintf("It happens when %s.", causes)
	}
	text := fmt.Sprintf("It happens when %s: it hits %s of those traces", causes, formatShare(m.withCauses.share()))
	if others := (rate{m.during.hit - m.withCauses.hit, m.during.traces - m.withCauses.traces}); others.traces > 0 {
		text += fmt.Sprintf(", and %s of the others", formatShare(others.share()))
	}
	return text + "."
}

// describeAlternatives names what else holds where the causes do. The fingerprint of a prompt is
// left out if a cause names that prompt.
func (r *report) describeAlternatives() string {
	others := slices.DeleteFunc(slices.Clone(r.found.Alternatives), func(c fixes.Condition) bool { return c.Field == "system_prompt" && r.blamesPrompt() })
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("In much the same traces %s, and the data cannot tell these apart.", r.describeConditions(others...))
}

// blamesPrompt reports whether one of the causes names a prompt.
func (r *report) blamesPrompt() bool {
	return slices.ContainsFunc(r.causes(), func(c fixes.Condition) bool { return playbook.ForCause(c).Category == "prompt" })
}

// describeCleared names the releases and prompts that a reader would suspect, but are innocent.
func (r *report) describeCleared() string {
	var names []string
	for _, release := range r.found.Cleared {
		names = append(names, describeRelease(release))
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return capitalize(names[0]) + " is not to blame: traces passed with it before the problem began."
	}
	return capitalize(joinList(names, "and")) + " are not to blame: traces passed with them before the problem began."
}

// describeRelease names a release or a prompt, without a quotation.
func describeRelease(release rootcause.Release) string {
	noun := "the release"
	if playbook.ForCause(fixes.Condition{Field: release.Field, Value: release.Value}).Category == "prompt" {
		noun = "the prompt"
	} else if release.Field != "version" {
		noun = "the change of " + describeField(release.Field) + " to"
	}
	if !isShown(release.Field, release.Value) {
		return strings.TrimSuffix(noun, " to") + " of " + formatTime(release.Since)
	}
	return noun + " " + safeNameOr(release.Value, "nothing")
}

// describePattern says what the suspect does in most affected traces, if that decided the kind.
func (r *report) describePattern() string {
	if r.pattern == "" {
		return ""
	}
	return fmt.Sprintf("The step %s %s.", r.nameOrQuote(r.suspect.trace, r.suspect.name), r.pattern)
}

// describeSymptoms names the other signals and incidents of the same problem.
func (r *report) describeSymptoms() string {
	var symptoms []string
	for _, i := range r.related {
		if i.Change == nil && i.Detected != nil {
			symptoms = append(symptoms, fmt.Sprintf("%s flags %s", detectionName(i.Detected.Name), formatCount(i.Count, "trace")))
		} else if i.Change == nil {
			symptoms = append(symptoms, fmt.Sprintf("%s fails in %s", safeNameOr(cmp.Or(i.Tool, i.Step), "another step"), formatCount(i.Count, "trace")))
		}
	}
	for _, c := range r.changes() {
		for n, s := range c.Signals {
			if (n > 0 || c != r.incident.Change) && !r.restates(s) {
				symptoms = append(symptoms, describeSignal(s, r.subjectOf(s)))
			}
		}
	}
	if len(symptoms) == 0 {
		return ""
	}
	if len(symptoms) > maxSymptoms {
		symptoms = append(symptoms[:maxSymptoms-1], fmt.Sprintf("there are %d more symptoms", len(symptoms)-maxSymptoms+1))
	}
	return "Along with it, " + joinList(symptoms, "and") + "."
}

// restates reports whether a signal only repeats another part of the summary: the rate of an
// incident that is counted there, or the duration of a step that mostly waits for its children.
func (r *report) restates(s changes.Signal) bool {
	if s.Kind == shift.StepLatency {
		step, _ := findStep(r.affected, func(step *stepTotals) bool { return step.key == s.Subject })
		return step != nil && step.selfMillis < step.millis/2
	}
	return slices.ContainsFunc(append([]*incidents.Incident{r.incident}, r.related...), func(i *incidents.Incident) bool {
		return s.Kind == shift.ErrorRate && i.Kind == incidents.Error || s.Kind == shift.DetectionRate && i.Detected != nil && i.Detected.ID == s.Detection
	})
}
