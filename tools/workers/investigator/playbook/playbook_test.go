package playbook

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/shift"
)

func TestAnErrorGetsThePlaybookOfItsKind(t *testing.T) {
	for _, c := range []struct {
		class, message string
		want           Playbook
	}{
		{"BadRequestError", "Error code: 400 - the prompt triggered the content management policy", contentFilter},
		{"", `400 {"type":"invalid_request_error","code":"content_policy_violation"}`, contentFilter},
		{"", "Invalid prompt: your prompt was flagged as potentially violating our usage policy", contentFilter},
		{"", "Output blocked by content filtering policy", contentFilter},
		{"", "Candidate was blocked due to SAFETY", contentFilter},
		{"BadRequestError", "400 Your credit balance is too low", billing},
		{"RateLimitError", "429 insufficient_quota", billing},
		{"BadRequestError", "400 prompt is too long", contextOverflow},
		{"NotFoundError", "The model `m-1` does not exist", missingModel},
		{"BadRequestError", "400 temperature is out of bounds", badArguments},
		{"TypeError", "Cannot read properties of undefined (reading 'timeout')", codeDefect},
		{"KeyError", "'api_key'", codeDefect},
		{"java.lang.NullPointerException", "", codeDefect},
		{"TypeError", "fetch failed", outage},
		{"TypeError", "book() got an unexpected keyword argument 'seat'", badArguments},
		{"ReadTimeout", "", timeout},
		{"", "order 429 is odd", unknown},
	} {
		if got := ForError(c.class, c.message, trace.Tool); got.Kind != c.want.Kind {
			t.Errorf("%s %q is %s, want %s", c.class, c.message, got.Kind, c.want.Kind)
		}
	}
}

func TestARaisedErrorIsNeverSilent(t *testing.T) {
	raised := []Playbook{ForError("", "odd", trace.Tool), ForError("", "odd", trace.LLM)}
	for _, known := range errorKinds {
		raised = append(raised, *known.playbook)
	}
	for _, p := range raised {
		if p.Label == "silent_degradation" {
			t.Errorf("%s is labelled %s", p.Kind, p.Label)
		}
	}
}

func TestEachKindOfChangeHasItsOwnWording(t *testing.T) {
	seen := map[string]bool{}
	for _, kind := range []string{
		shift.Cost, shift.Tokens, shift.CachedShare, shift.LLMCalls, shift.ToolCalls, shift.Latency, shift.StepLatency, shift.ErrorRate, shift.RetryRate,
		shift.RefusalRate, shift.DetectionRate, shift.Score, shift.RetrievalScore, shift.EmptyRetrieval, shift.JSONOutput, shift.MissingStep,
	} {
		c := ForChange(kind)
		if c.Figure == "" || c.Verification == "" || len(c.Steps) == 0 || seen[c.Steps[0].Content] {
			t.Fatalf("%s has %+v", kind, c)
		}
		seen[c.Steps[0].Content] = true
	}
}

func TestOnlyACauseThatNamesAReleaseAdvisesRollingItBack(t *testing.T) {
	for _, c := range []struct {
		cause fixes.Condition
		want  bool
	}{
		{fixes.Condition{Field: "version", Value: "2.0"}, true},
		{fixes.Condition{Field: "version", Operator: "in", Value: []string{"2.0", "2.1"}}, true},
		{fixes.Condition{Field: "version", Operator: "!=", Value: "2.0"}, false},
		{fixes.Condition{Field: "arguments.version", Value: "2.0"}, false},
		{fixes.Condition{Field: "trace_attributes.app.tenant", Value: "north"}, false},
	} {
		if got := strings.Contains(ForCause(c.cause).Content, "Roll it back"); got != c.want {
			t.Errorf("%+v: %s", c.cause, ForCause(c.cause).Content)
		}
	}
}
