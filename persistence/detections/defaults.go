package detections

import (
	"slices"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Defaults are not stored until they are changed, so a new project costs no writes.
// Their ids come from these names, which therefore never change.

var defaultGroups = []Group{{Name: "Quality"}, {Name: "Negative"}, {Name: "Neutral", Harmless: true}, {Name: "Positive", Harmless: true}}

const executionFailed = "Execution Failed"

var defaultDetections = []struct{ name, group, description, engine, config string }{
	{
		"Hallucination", "Quality", "Heuristic: the answer states specifics that nothing in the trace supports, or claims success after a failed tool.",
		"classifier", `{"classifier_slug":"hallucination"}`,
	},
	{
		"Jailbreak Attempt", "Quality", "Heuristic: a user's message tries to override the model's instructions or its safety rules.",
		"classifier", `{"classifier_slug":"jailbreak"}`,
	},
	{
		"Task Failure", "Quality", "Heuristic: the agent did not complete the user's task.",
		"classifier", `{"classifier_slug":"task_failure"}`,
	},
	{
		"User Frustration", "Quality", "Heuristic: the user shows annoyance with the agent.",
		"classifier", `{"classifier_slug":"user_frustration"}`,
	},
	{
		executionFailed, "Negative", "A span ended with an error.",
		"conditional", `{"conditions":[{"field":"status","operator":"=","value":"ERROR"}],"logic":"AND"}`,
	},
	{
		"Slow LLM Response", "Neutral", "A model call took over 30 seconds.",
		"conditional", `{"conditions":[{"field":"span_type","operator":"=","value":"LLM"},{"field":"latency_ms","operator":">","value":30000}],"logic":"AND"}`,
	},
	{
		"Expensive LLM Call", "Neutral", "A model call cost over one US dollar.",
		"conditional", `{"conditions":[{"field":"span_type","operator":"=","value":"LLM"},{"field":"cost_usd","operator":">","value":1}],"logic":"AND"}`,
	},
	{
		"Tool Error", "Quality", "Heuristic: a tool's result reports an error, though its span does not, and no retry or fallback makes up for it.",
		"classifier", `{"classifier_slug":"tool_error"}`,
	},
	{
		"Truncated Output", "Quality", "A model's finish reason says that its output was cut off or filtered.",
		"classifier", `{"classifier_slug":"truncated_output"}`,
	},
	{
		"Incomplete Answer", "Quality", "Heuristic: the answer is empty, or the run stops on a promise to act, or straight after a tool call that failed.",
		"classifier", `{"classifier_slug":"incomplete_answer"}`,
	},
	{
		"Tool Loop", "Quality", "Heuristic: a tool is called again and again with the same arguments and the same outcome.",
		"classifier", `{"classifier_slug":"tool_loop"}`,
	},
}

func groupID(project ident.ID, name string) ident.ID { return ident.Derive(project, "group "+name) }

func detectionID(project ident.ID, name string) ident.ID {
	return ident.Derive(project, "detection "+name)
}

// defaults returns the groups and detections that every project starts with.
func defaults(project ident.ID, created wire.Time) (groups []Group, detections []*Detection) {
	for _, group := range defaultGroups {
		group.ID, group.CreatedAt = groupID(project, group.Name), created
		groups = append(groups, group)
	}
	for _, d := range defaultDetections {
		detections = append(detections, &Detection{
			ID: detectionID(project, d.name), Name: d.name, Description: d.description, Group: groupID(project, d.group),
			Rule:      Rule{Type: d.engine, Config: wire.Raw(d.config), RunOn: RunOn{Frequency: "trace"}, Threshold: 0.5},
			CreatedAt: created, UpdatedAt: created,
		})
	}
	return groups, detections
}

// withoutTakenNames splits the defaults into those that apply and those whose name a detection of
// the user's has. That happens when a release adds a default. One that is stored itself is kept,
// for its record to replace.
func withoutTakenNames(defaults, stored []*Detection) (kept, taken []*Detection) {
	for _, d := range defaults {
		isStored := slices.ContainsFunc(stored, func(other *Detection) bool { return other.ID == d.ID })
		if !isStored && slices.ContainsFunc(stored, func(other *Detection) bool { return !other.Deleted && other.Slug() == d.Slug() }) {
			taken = append(taken, d)
		} else {
			kept = append(kept, d)
		}
	}
	return kept, taken
}
