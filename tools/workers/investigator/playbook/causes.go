package playbook

import (
	"regexp"
	"strings"

	"github.com/callboard/callboard/persistence/fixes"
)

// Cause is the advice for a cause. In its texts {field} and {value} are the cause's.
type Cause struct {
	Step
	// Category is that of a fix with this cause. It is empty if the cause does not decide that.
	Category string
}

// causeKinds map a cause's field to advice. They are tried in order.
var causeKinds = []struct {
	field  *regexp.Regexp
	advice Cause
}{
	{regexp.MustCompile(`(?i)^system_prompt$|attributes\..*prompt[._-]?(template[._-]?)?(version|id|name|variant|hash|rev\w*)?$`), Cause{Step{AtPrompt, "Go back to the earlier prompt",
		"Compare the prompt {value} with that of the unaffected trace in the evidence. Restore that one, and bring the changes back one at a time."}, "prompt"}},
	{regexp.MustCompile(`(?i)^model$|^provider$|attributes\..*model([._-]?(name|id))?$`), Cause{Step{AtPrompt, "Use another model for now",
		"Send this work to a model that the unaffected traces use, until {value} does as well on the inputs of the linked traces."}, "model"}},
	{regexp.MustCompile(`(?i)^version$|attributes\.((service|app|deployment)\.)?(version|release|build|commit)$`), Cause{Step{AtSuspect, "Review the release",
		"Compare version {value} with the one before it, starting with this code, its settings and its dependencies. Roll it back if the difference is not quickly found."}, ""}},
	{regexp.MustCompile(`(?i)attributes\..*(tokens|temperature|top_?[pk]|effort|penalty|response_?format|tool_?choice)$`), Cause{Step{AtPrompt, "Review the request parameter",
		"Find where {field} is set, and give it the value that the unaffected traces use."}, "config"}},
	{regexp.MustCompile(`^environment$`), Cause{Step{AtEntry, "Compare the environments",
		"Compare the settings, endpoints and quotas of {value} with those of an unaffected environment."}, "config"}},
	{regexp.MustCompile(`^(user|session)_id$`), Cause{Step{AtEntry, "Look at the one user",
		"Check the data, the settings and the requests of the user in the linked traces."}, ""}},
	{regexp.MustCompile(`^(tool_name|span_name|steps?)$`), Cause{Step{AtSuspect, "Look at the other step",
		"Check what {value} returns or changes in the linked traces, and what {step} makes of it."}, ""}},
}

// argumentSteps have the advice for a cause in a tool's arguments, by operator.
var argumentSteps = map[string]Step{
	"is_empty":     {AtSuspect, "Handle the missing argument", "Give {field} a default in {step}, or make it required in the schema."},
	"is_not_empty": {AtSuspect, "Handle the extra argument", "Call {step} with and without {field}. Then support it, or stop sending it."},
	">":            {AtSuspect, "Handle large values", "Find the greatest {field} that {step} can take. Then split larger requests, or set a maximum in the schema."},
	"<":            {AtSuspect, "Handle small values", "Find the least {field} that {step} can take. Then support smaller ones, or set a minimum in the schema."},
	"":             {AtSuspect, "Handle the failing value", "Call {step} with the value of {field} that the linked traces have. Then support that value, map it to one that works, or stop offering it to the caller."},
}

var segmentStep = Step{AtSuspect, "Find what differs for these traces",
	"Look for settings, data, credentials or endpoints that {step} chooses by {field}, and compare those of the affected traces with the others'."}

// OutsideChange is the advice for a problem that began at a clear time, and has no cause.
// {onset} is that time.
var OutsideChange = Step{AtSuspect, "Look for a change outside the traces",
	"Nothing that the traces record explains this. Check what changed around {onset} in the services, the data and the settings that {step} depends on, and the status page of its provider."}

// ForCause returns the advice for a cause. It advises going back on a release, a prompt or a
// model only if the cause names that one.
func ForCause(cause fixes.Condition) Cause {
	if strings.HasPrefix(cause.Field, "arguments.") {
		step, ok := argumentSteps[strings.TrimSuffix(cause.Operator, "=")]
		if !ok {
			step = argumentSteps[""]
		}
		return Cause{Step: step}
	}
	namesValue := cause.Value != nil && (cause.Operator == "" || cause.Operator == "=" || cause.Operator == "in")
	for _, kind := range causeKinds {
		if (namesValue || !strings.Contains(kind.advice.Content, "{value}")) && kind.field.MatchString(cause.Field) {
			return kind.advice
		}
	}
	return Cause{Step: segmentStep}
}
