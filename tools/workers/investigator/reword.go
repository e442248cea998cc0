package investigator

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/llm/openai"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	modelTimeout      = 5 * time.Second
	maxTitleChars     = 200
	maxRootCauseChars = 1500
)

const instructions = `You edit reports of faults in AI agents. Reword the title and the root cause so that an engineer grasps them at once.
Use only the facts given. Add no cause, advice or link, and if no cause is named, say so in the words "No cause".
Keep every name in backticks, every number and every token that starts with QUOTE exactly as it is. Put no QUOTE token in the title.
Answer with one JSON object: {"title": "one line", "root_cause": "one paragraph"}.`

// rewordedText is the part of a fix that the model may reword, and the JSON of its answer.
type rewordedText struct {
	Title     string `json:"title"`
	RootCause string `json:"root_cause"`
}

// reword has the model reword the title and the root cause. It sees the markers of
// quotations, and not their text. On any failure the plain wording stays.
func (d *draft) reword(ctx context.Context, w *workspace.Workspace) {
	// A deadline would count against the breaker, though the model may only be slow.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(modelTimeout, cancel).Stop()
	plain, worded := rewordedText{d.fix.Title, d.content.RootCause}, rewordedText{}
	material := "Title: " + plain.Title + "\nRoot cause: " + plain.RootCause + "\nEvidence:\n" + d.content.Evidence
	var truncation error
	err := w.Breakers.Guard(ctx, guard.Model, func() error {
		answer, err := w.Model.Ask(ctx, instructions, material)
		if openai.IsTruncated(err) {
			truncation = err
			return nil // The endpoint works, so this must not count against its breaker.
		}
		if err == nil && !openai.DecodeObject(answer, &worded) {
			worded = rewordedText{}
		}
		return err
	})
	used, summary := false, "The model's answer did not keep to the findings, so the plain wording stays."
	if truncation != nil {
		summary = fault.Public(truncation).Message + " The plain wording stays."
	} else if err != nil {
		summary = "The model did not answer, so the plain wording stays."
	} else if worded.preservesFacts(plain, material) {
		used = true
		d.fix.Title, d.content.RootCause, summary = worded.Title, worded.RootCause, "The model reworded the title and the root cause."
	}
	d.addStep("reword", object{"model": w.Model.Name}, object{"used": used}, summary)
}

// factPattern matches what a rewording may neither drop nor invent, and the marks of links,
// code and tags, which it therefore cannot add.
var factPattern = regexp.MustCompile("QUOTE\\w*|`[^`]*`|\\d+(?:\\.\\d+)?|No cause|://|www\\.|[`<\\[\n]")

// preservesFacts reports whether a rewording is short enough, has no quotation in its title, keeps
// every fact of the plain root cause, and adds none that material lacks.
func (p rewordedText) preservesFacts(plain rewordedText, material string) bool {
	if strings.TrimSpace(p.Title) == "" || strings.Contains(p.Title, "QUOTE") || wire.Clip(p.Title, maxTitleChars) != p.Title || wire.Clip(p.RootCause, maxRootCauseChars) != p.RootCause {
		return false
	}
	facts := func(text string) []string { return factPattern.FindAllString(text, -1) }
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(f string) bool { return !slices.Contains(all, f) })
	}
	return within(facts(plain.RootCause), facts(p.RootCause)) &&
		within(facts(p.Title+" "+p.RootCause), facts(strings.ReplaceAll(material, "\n", " ")))
}
