package investigator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/workers/investigator/playbook"
)

// action builds the fix's recommended action. A coding agent follows it, so it holds only the
// playbook's words and safe names, and never a quotation.
func (r *report) action() fixes.Action {
	fill := func(template string) string {
		return r.fill(template, safeNameOr(r.suspect.name, "the step named in the evidence"))
	}
	action := fixes.Action{Title: fill(r.Goal), Risk: r.Risk, Rollback: r.Rollback, Verification: []string{
		capitalize(fill(r.Verification)), r.checkInProduction(),
		"Set this fix to resolved. It is then verified from new traces, and opens again if the problem returns.",
	}}
	locations := map[playbook.Location]trace.Code{playbook.AtSuspect: r.suspect.code, playbook.AtPrompt: r.example.promptCode, playbook.AtEntry: r.example.entry}
	for _, step := range slices.Concat(r.causeSteps(), r.Steps) {
		action.Steps = append(action.Steps, fixes.ActionStep{
			Type: "step", Title: step.Title, Content: fill(step.Content), CodeLocation: cmp.Or(safeLocation(locations[step.Location]), safeLocation(r.suspect.code)),
		})
	}
	return action
}

// causeSteps returns the advice for each cause. Nothing else advises going back on a release, a
// prompt or a model.
func (r *report) causeSteps() (steps []playbook.Step) {
	for _, cause := range r.tellingCauses() {
		value := "named in the causes"
		if values := valuesOf(cause); len(values) > 0 && isPlain(cause) {
			value = safeNameOr(fmt.Sprint(values[0]), value)
		}
		step := playbook.ForCause(cause).Step
		step.Content = strings.NewReplacer("{field}", describeField(cause.Field), "{value}", value).Replace(step.Content)
		steps = append(steps, step)
	}
	if steps == nil && r.found.Onset != 0 {
		steps = append(steps, playbook.OutsideChange)
	}
	return slices.Compact(steps)
}

// checkInProduction says how new traces show that the problem is gone.
func (r *report) checkInProduction() string {
	workflow := safeNameOr(r.incident.Workflow, "the workflow")
	if c := r.incident.Change; c != nil {
		s, kind := c.Signals[0], playbook.ForChange(c.Signals[0].Kind)
		return fmt.Sprintf("In new traces of %s%s, %s is back near %s.", workflow, titleConditions(c.Segment), r.fill(kind.Figure, ""), formatFigure(s.Before, kind.Unit))
	}
	return fmt.Sprintf("New traces of %s arrive, and search_traces finds none of them in incident %s.", workflow, r.incident.ID)
}

// actionMarkdown renders an action as Markdown.
func actionMarkdown(action fixes.Action) string {
	var text strings.Builder
	fmt.Fprintf(&text, "## %s\n\n", action.Title)
	for n, step := range action.Steps {
		fmt.Fprintf(&text, "%d. **%s.** %s", n+1, step.Title, step.Content)
		if step.CodeLocation != nil {
			fmt.Fprintf(&text, " (`%s`)", *step.CodeLocation)
		}
		text.WriteByte('\n')
	}
	fmt.Fprintf(&text, "\n### Verification\n\n- %s\n\n### Risk\n\n%s\n\n### Rollback\n\n%s\n",
		strings.Join(action.Verification, "\n- "), action.Risk, action.Rollback)
	return text.String()
}
