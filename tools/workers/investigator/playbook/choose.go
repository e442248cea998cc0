package playbook

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/trace"
)

// errorKinds map an error's class or message to a playbook. They are tried in order, and the
// specific ones come first, since providers answer many different problems with status 400.
var errorKinds = []struct {
	pattern  *regexp.Regexp
	playbook *Playbook
}{
	{regexp.MustCompile(`(?i)content.?(filter|policy|management policy|moderation)|responsible.?ai|safety.?(system|filter|setting|reason)|(due to|reason\W{1,3})\s?safety|prohibited.?content|` +
		`(violat|flagged).{0,40}(usage|content) polic|guardrail.{0,20}(interven|block)|blocked.{0,20}guardrail|blocked.?prompt|prompt.{0,10}blocked`), &contentFilter},
	{regexp.MustCompile(`(?i)context.?(length|window)|maximum context|too many tokens|(prompt|input) is too long|token limit`), &contextOverflow},
	{regexp.MustCompile(`(?i)credit balance|insufficient.?(quota|credit)|billing.?(hard.?limit|details)`), &billing},
	{regexp.MustCompile(`(?i)(model|deployment).?not.?found|\bmodel\b.{0,60}(does not exist|not found|deprecated|decommissioned|retired)`), &missingModel},
	{regexp.MustCompile(`(?i)fetch failed|failed to fetch`), &outage}, // JavaScript raises these as a TypeError.
	{regexp.MustCompile(`(?i)unexpected keyword|missing \d+ required`), &badArguments},
	{regexp.MustCompile(`^([\w.]+\.)?((Type|Key|Index|Attribute|Name|Reference|Range|ZeroDivision|UnboundLocal|NoMethod)Error|(NullPointer|NullReference|ClassCast|\w*IndexOutOf\w+)Exception)\b|` +
		`nil pointer dereference|index out of range|Cannot read propert|object has no attribute|is not a function`), &codeDefect},
	{regexp.MustCompile(`(?i)rate.?limit|too many requests|quota|throttl|resource.?exhausted|` + httpStatusPattern("429")), &rateLimit},
	{regexp.MustCompile(`(?i)time.?out|timed.?out|deadline.?exceeded|` + httpStatusPattern("408|504")), &timeout},
	{regexp.MustCompile(`(?i)unauthori[sz]ed|unauthenticated|forbidden|authentication|permission.?denied|access.?denied|api.?key|credential|token.{0,12}expired|expired.token|` + httpStatusPattern("401|403")), &auth},
	{regexp.MustCompile(`(?i)recursion.?limit|max(imum)?.?(iterations|turns|steps)`), &loop},
	{regexp.MustCompile(`(?i)no (relevant |matching )?(documents|results|chunks)`), &emptyRetrieval},
	{regexp.MustCompile(`(?i)connection.?(refused|reset|error)|econn|unavailable|bad.?gateway|overloaded|internal.?server.?error|` + httpStatusPattern("500|502|503|529")), &outage},
	{regexp.MustCompile(`(?i)invalid|validation|required|unsupported|unprocessable|bad.?request|must be|schema|` + httpStatusPattern("400|422")), &badArguments},
}

// httpStatusPattern returns a regular expression that matches the given HTTP statuses where they
// cannot be an order's number or an amount.
func httpStatusPattern(codes string) string {
	return `(^|(http|status|code|error|returned|answered)\W{1,3})(` + codes + `)\b`
}

// ForError returns the playbook for an error that a span of some kind raised. class may be empty.
func ForError(class, message string, span trace.Kind) Playbook {
	p := unknown
	for _, known := range errorKinds {
		if known.pattern.MatchString(class) || known.pattern.MatchString(message) {
			p = *known.playbook
			break
		}
	}
	if span == trace.LLM && p.Category == "tool" {
		p.Category = "model"
		p.Headline = strings.Replace(p.Headline, "A service", "The provider", 1)
	}
	if p.Vague && !span.IsTool() {
		p.Label = "orchestration_inefficiency"
	}
	return p
}

// classifierKinds map a classifier's slug to a playbook. A slug followed by the kind of a
// finding is more specific.
var classifierKinds = map[string]*Playbook{
	"hallucination": &hallucination, "jailbreak": &jailbreak, "jailbreaking": &jailbreak, "user_frustration": &frustration,
	"tool_loop": &loop, "task_failure": &unfinished, "refusals": &refusal, "tool_error": &toolError,
	"truncated_output": &cutOff, "truncated_output content_filter": &filteredOutput,
	"incomplete_answer": &emptyAnswer, "incomplete_answer promise": &unkeptPromise, "incomplete_answer after_failed_tool": &stopsOnFailure,
}

var (
	latencyField = regexp.MustCompile(`"field":\s*"\w*latency\w*"`)
	costField    = regexp.MustCompile(`"field":\s*"\w*(cost_usd|tokens)"`)
)

// ForDetection returns the playbook for what a detection flags. findingKind is that of a
// classifier's finding, and excerpt the text that was flagged. Both may be empty.
func ForDetection(d *detections.Detection, findingKind, excerpt string) Playbook {
	slug := gjson.GetBytes(d.Rule.Config, "classifier_slug").Str
	switch specific, general := classifierKinds[slug+" "+findingKind], classifierKinds[slug]; {
	case specific != nil:
		return *specific
	case general == &toolError:
		return toolError.WithAdviceOf(ForError("", excerpt, trace.Tool))
	case general != nil:
		return *general
	case d.Rule.Type == "pii":
		return leak
	case latencyField.Match(d.Rule.Config):
		return latency
	case costField.Match(d.Rule.Config):
		return cost
	}
	return custom
}

// ForLoop returns the playbook for a tool that is called over and over.
func ForLoop() Playbook { return loop }

// ForEmptyRetrieval returns the playbook for a retriever that finds nothing.
func ForEmptyRetrieval() Playbook { return emptyRetrieval }

// AboutTime reports whether the durations of the step are evidence for this kind of problem.
func (p Playbook) AboutTime() bool { return p.Label == latency.Label }
