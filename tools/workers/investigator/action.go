package investigator

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/trace"
)

// action builds the fix's recommended action. A coding agent follows it, so it holds only the
// playbook's words and safe names, and never a quotation.
func (r *report) action() fixes.Action {
	const unnamed = "the step named in the evidence"
	fill := strings.NewReplacer("{step}", safeNameOr(r.suspect, unnamed), "{detection}", r.detection).Replace
	action := fixes.Action{Title: fill(r.goal), Risk: r.risk, Rollback: r.rollback, Verification: []string{
		fill(r.verification),
		fmt.Sprintf("After the release, search_traces shows new traces of %s, and none of them is in incident %s.", safeNameOr(r.incident.Workflow, "the workflow"), r.incident.ID),
		"Set this fix to resolved. It opens again by itself if the fault returns.",
	}}
	add := func(a recommendedStep, fill func(string) string, suspect trace.Code) {
		code := map[codeLocation]trace.Code{atSuspect: suspect, atPrompt: r.example.promptCode, atEntry: r.example.entry}[a.location]
		action.Steps = append(action.Steps, fixes.ActionStep{
			Type: "step", Title: a.title, Content: fill(a.content), CodeLocation: cmp.Or(safeLocation(code), safeLocation(suspect)),
		})
	}
	if cause := r.cause; cause != nil {
		const elsewhere = "(see the evidence)"
		names := strings.NewReplacer("{step}", safeNameOr(cause.step, unnamed), "{path}", safeNameOr(cause.path, "the argument"), "{value}", safeNameOr(cause.value, elsewhere))
		add(aspectTemplates[cause.aspect].recommendedStep, names.Replace, cmp.Or(r.failingTraceWith(cause).codes[cause.step], r.code))
	}
	for _, a := range r.steps {
		add(a, fill, r.code)
	}
	return action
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
