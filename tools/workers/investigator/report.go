package investigator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/workers/investigator/playbook"
)

// draft is a fix that has yet to be saved.
type draft struct {
	untrustedTextQuoter
	fix     fixes.Fix
	content fixes.Content
	record  fixes.Investigation
}

// report turns an investigation's findings into a draft.
type report struct {
	*investigation
	*draft
	diagnosis
}

// writeDraft words the findings as a draft fix.
func (inv *investigation) writeDraft() *draft {
	r := report{investigation: inv, draft: new(draft), diagnosis: inv.diagnose()}
	r.content.RootCause = r.summary()
	r.content.Evidence = r.evidence()
	r.record.Action, r.record.Factors = r.action(), r.factors()
	r.content.ActionMD = actionMarkdown(r.record.Action)

	r.fix = fixes.Fix{
		ID: incidents.FixID(inv.incident.ID), Incident: inv.incident.ID, Title: r.title(), Severity: inv.incident.Severity(), Source: author,
		Causes: inv.found.Causes, Scope: inv.found.Scope, Onset: inv.found.Onset,
		Confidence: confidence(r.record.Factors), Quotations: r.quotations.List,
		Basis: &fixes.Basis{Cause: digestOfCauses(inv.causes())},
	}
	r.fix.Category, r.fix.Label = r.categoryAndLabel()
	r.fix.SetWorkflow(inv.incident.Workflow)
	return r.draft
}

// digestOfCauses identifies a conclusion, and is empty if there are no causes. A threshold moves
// with the data, and is the same cause wherever it lies.
func digestOfCauses(causes []fixes.Condition) string {
	if len(causes) == 0 {
		return ""
	}
	var texts []string
	for _, c := range causes {
		if strings.ContainsAny(c.Operator, "<>") {
			c.Value = nil
		}
		texts = append(texts, fmt.Sprint(c))
	}
	slices.Sort(texts)
	return fixes.Digest(strings.Join(texts, "\n"))
}

// categoryAndLabel returns the playbook's, unless a cause says better what to change.
func (r *report) categoryAndLabel() (category, label string) {
	category, label = r.Category, r.Label
	for _, cause := range slices.Backward(r.causes()) {
		decided := playbook.ForCause(cause).Category
		if decided != "" && r.Category != "cost" {
			category = decided
		}
		if decided == "prompt" && (r.Vague || r.Label == "silent_degradation") {
			label = "prompt_regression"
		}
	}
	return category, label
}

// title says in one line what happens, where and when. It has no quotations.
func (r *report) title() string {
	title := r.headline()
	if c := r.incident.Change; c != nil && c.Signals[0].Kind == shift.MissingStep && c.Signals[0].After == 1 {
		title = capitalize(r.subjectOf(c.Signals[0])) + " no longer runs"
	}
	if workflow := safeNameOr(r.incident.Workflow, ""); workflow != "" && !strings.Contains(title, workflow) {
		title += " in " + workflow
	}
	if causes := r.tellingCauses(); causes != nil {
		return title + titleConditions(causes)
	}
	return title + titleConditions(r.segment())
}

// headline says what happens. It has no quotations.
func (r *report) headline() string {
	if c := r.incident.Change; c != nil {
		return capitalize(describeSignal(c.Signals[0], r.subjectOf(c.Signals[0])))
	}
	headline := r.Headline
	if r.Vague && r.errorClass() != "" {
		headline += " with {error}"
	}
	if tool := safeNameOr(r.incident.Tool, ""); tool != "" && r.incident.Detected != nil && r.incident.Tool != r.suspect.name {
		headline += " after calling " + tool
	}
	return capitalize(r.fill(headline, safeNameOr(r.suspect.name, "a step")))
}

// fill completes a text of the playbook, with the given name for the step.
func (r *report) fill(template, step string) string {
	var subject, detection string
	if c := r.incident.Change; c != nil {
		subject = r.subjectOf(c.Signals[0])
		detection = subject
	} else if d := r.incident.Detected; d != nil {
		detection = detectionName(d.Name)
	}
	return strings.NewReplacer(
		"{step}", step, "{detection}", detection, "{subject}", subject,
		"{error}", cmp.Or(r.errorClass(), "an exception"), "{onset}", formatTime(r.period().Since),
	).Replace(template)
}

// errorClass returns the class of the example's exception as it is shown, unless it says nothing.
func (r *report) errorClass() string {
	if class := r.example.errorClass; class != "Error" && class != "Exception" && class != "_OTHER" {
		return safeNameOr(class, "")
	}
	return ""
}

// subjectOf returns a signal's subject as it is shown. That is never a quotation.
func (r *report) subjectOf(s changes.Signal) string {
	switch s.Kind {
	case shift.DetectionRate:
		return detectionName(s.Subject)
	case shift.Score:
		return safeNameOr(s.Subject, "of one question")
	}
	if step, _ := findStep(r.affected, func(step *stepTotals) bool { return step.key == s.Subject }); step != nil && strings.HasSuffix(step.key, step.name) {
		return safeNameOr(step.name, "a step")
	}
	return safeNameOr(s.Subject, "a step")
}

// detectionName shows a detection's name, which a member of the project chose.
func detectionName(name string) string { return "`" + sanitize(name, maxNameChars) + "`" }
