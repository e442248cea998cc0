package incidents

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
)

const maxTitleErrorChars = 120

// changeHeadlines say what each kind of signal means. %s stands for its subject.
var changeHeadlines = map[string]string{
	shift.Cost: "Cost per trace rose", shift.Tokens: "Tokens per trace rose", shift.CachedShare: "The cached share of tokens fell",
	shift.LLMCalls: "Model calls per trace rose", shift.ToolCalls: "Tool calls per trace rose",
	shift.Latency: "Latency rose", shift.StepLatency: "%s slowed down", shift.MissingStep: "%s stopped running",
	shift.ErrorRate: "The error rate rose", shift.RetryRate: "The retry rate rose", shift.RefusalRate: "The refusal rate rose",
	shift.DetectionRate: "The rate of %s rose", shift.Score: "The score %s fell", shift.JSONOutput: "Output stopped parsing as JSON",
	shift.RetrievalScore: "Retrieval scores fell", shift.EmptyRetrieval: "Empty retrievals rose",
}

// Title says in a line what goes wrong. It has trace text, so it must not be stored.
func (i *Incident) Title() string {
	switch i.Kind {
	case Change:
		return changeTitle(i.Change)
	case Detection:
		title := fmt.Sprintf("%s in %s", i.Detected.Name, i.Workflow)
		if place := cmp.Or(i.Tool, i.Step); place != "" && place != i.Workflow {
			title += ", at " + place
		}
		if i.Reason != "" {
			title += " (" + strings.ReplaceAll(i.Reason, "_", " ") + ")"
		}
		return title
	}
	title := fmt.Sprintf("%s fails in %s", cmp.Or(i.Tool, i.Step), i.Workflow)
	if i.Cured {
		title += ", and a retry cures it"
	}
	if i.Template != "" {
		title += fmt.Sprintf(": %q", wire.Clip(i.Template, maxTitleErrorChars))
	}
	return title
}

func changeTitle(c *changes.Change) string {
	leading := c.Signals[0]
	title := strings.Replace(cmp.Or(changeHeadlines[leading.Kind], leading.Kind+" changed"), "%s", leading.Subject, 1) + " in " + c.Workflow
	joiner := " where "
	for _, condition := range c.Segment {
		title += fmt.Sprintf("%s%s %s", joiner, condition.Field, cmp.Or(condition.Operator, "="))
		if condition.Value != nil {
			title += " " + wire.Clip(fmt.Sprint(condition.Value), maxTitleErrorChars)
		}
		joiner = " and "
	}
	return title
}
