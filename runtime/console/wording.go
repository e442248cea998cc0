package console

import (
	"regexp"
	"strings"
	"sync"

	"github.com/callboard/callboard/tools/catalog"
)

// fieldLabels has the label that forms give to each argument of a tool or field of a record, if
// that is not the name itself.
var fieldLabels = map[string]string{
	"workflow_name": "Workflow", "model": "Model", "tool_name": "Tool", "environment": "Environment", "version": "Version",
	"framework": "Framework", "session_id": "Conversation", "user_id": "User", "tag": "Tag", "has_error": "Status",
	"min_duration": "Least duration (ms)", "min_cost": "Least cost ($)", "date_from": "Date from", "date_to": "Date to",
	"trace_id": "A trace's id", "other_trace_id": "A trace's id", "span_id": "A span's id", "triage_id": "A fix's id",
	"detection_id": "A detection's id", "incident_id": "An incident's id",
	"user_email": "Your email", "pr_url": "Pull request", "root_cause": "Root cause", "evidence_reasoning": "Evidence",
	"recommended_action_md": "What to do", "resolution_note": "Note", "display_name": "Name", "group_id": "Group",
	"config.input_pattern": "The input pattern", "config.output_pattern": "The output pattern", "config.error_pattern": "The error pattern",
	"limits.sessions": "Sessions", "limits.calls_per_minute": "Calls per minute", "limits.storage_bytes": "Storage in bytes",
	"min_severity": "The least severity", "project_ids": "Projects", "group_by": "Group by", "response.explanation": "The comment",
}

// labelOf returns what people call an argument or a field.
func labelOf(name string) string {
	if label, known := fieldLabels[name]; known {
		return label
	}
	return strings.ReplaceAll(name, "_", " ")
}

// agentAdvice matches what an error tells an agent to do next: a clause or a later sentence that
// names a tool, or that sends the agent to its user.
var agentAdvice = sync.OnceValue(func() *regexp.Regexp {
	var names []string
	for _, tool := range catalog.All() {
		if strings.Contains(tool.Name, "_") { // The others are ordinary words.
			names = append(names, tool.Name)
		}
	}
	tool := `\b(?:` + strings.Join(names, "|") + `)\b`
	return regexp.MustCompile(`, as ` + tool + ` [a-z ]+|\. (?:[^."]*` + tool + `|Ask the user )[^."]*`)
})

// forPeople rewrites a tool's error for the console. It leaves out the advice to agents, and calls
// the argument that the error starts with by its label.
func forPeople(message string) string {
	message = agentAdvice().ReplaceAllString(message, "")
	subject, rest, _ := strings.Cut(message, " ")
	if label, known := fieldLabels[subject]; known && !strings.HasPrefix(rest, "is a field") {
		return label + " " + rest
	}
	return message
}

// labelsOf returns what people call each of some arguments, which have commas between them.
func labelsOf(names string) string {
	labels := strings.Split(names, ", ")
	for n, name := range labels {
		labels[n] = strings.ToLower(labelOf(name))
	}
	return strings.Join(labels, ", ")
}
