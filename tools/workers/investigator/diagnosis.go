package investigator

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/callboard/callboard/protocol/trace"
)

// errorKinds map an error's text to a playbook. They are tried in order.
var errorKinds = []struct {
	pattern  *regexp.Regexp
	playbook *playbook
}{
	{regexp.MustCompile(`(?i)context.?(length|window)|maximum context|too many tokens|(prompt|input) is too long|token limit`), &contextOverflow},
	{regexp.MustCompile(`(?i)rate.?limit|too many requests|quota|throttl|resource.?exhausted|` + httpStatusPattern("429")), &rateLimit},
	{regexp.MustCompile(`(?i)time.?out|timed.?out|deadline.?exceeded|` + httpStatusPattern("408|504")), &timeout},
	{regexp.MustCompile(`(?i)unauthori[sz]ed|unauthenticated|forbidden|authentication|permission.?denied|access.?denied|api.?key|credential|token.{0,12}expired|expired.token|` + httpStatusPattern("401|403")), &auth},
	{regexp.MustCompile(`(?i)recursion.?limit|max(imum)?.?(iterations|turns|steps)`), &loop},
	{regexp.MustCompile(`(?i)no (relevant |matching )?(documents|results|chunks)`), &emptyRetrieval},
	{regexp.MustCompile(`(?i)connection.?(refused|reset|error)|econn|unavailable|bad gateway|overloaded|internal server error|` + httpStatusPattern("500|502|503")), &outage},
	{regexp.MustCompile(`(?i)invalid|validation|required|unexpected keyword|unsupported|unprocessable|bad request|must be|schema|` + httpStatusPattern("400|422")), &badArguments},
}

// httpStatusPattern returns a regular expression that matches the given HTTP statuses where they
// cannot be an order's number or an amount.
func httpStatusPattern(codes string) string {
	return `(^|(http|status|code|error|returned|answered)\W{1,3})(` + codes + `)\b`
}

// classifierKinds map a classifier's slug to a playbook.
var classifierKinds = map[string]*playbook{
	"hallucination": &hallucination, "jailbreak": &jailbreak, "jailbreaking": &jailbreak, "user_frustration": &frustration,
	"tool_loop": &loop, "task_failure": &unfinished, "refusals": &unfinished,
}

var (
	latencyField = regexp.MustCompile(`"field":\s*"\w*latency\w*"`)
	costField    = regexp.MustCompile(`"field":\s*"\w*(cost_usd|tokens)"`)
)

// diagnosis is the kind of a failure, and the step to work on.
type diagnosis struct {
	*playbook
	// decidedBy says what decided the kind.
	decidedBy string
	suspect   string
	code      trace.Code
	// seenIn is a failing trace that has the suspect.
	seenIn *observation
	// pattern says in how many traces the suspect misbehaves, if that decided the kind.
	pattern string
}

// diagnose picks the playbook and the step to work on. It starts from the error or the
// detection. If that says little, it looks for a pattern in most of the failing traces.
func (inv *investigation) diagnose() diagnosis {
	d := diagnosis{suspect: inv.example.step, code: inv.example.code, seenIn: inv.example}
	d.playbook, d.decidedBy = inv.initialPlaybook()
	if !d.vague && d.playbook != &loop {
		return d
	}
	for _, pattern := range []struct {
		playbook *playbook
		does     string
		step     func(*observation) string
	}{
		{&loop, fmt.Sprintf("is called %d or more times with the same arguments", loopCalls), func(o *observation) string { return o.loopedTool }},
		{&emptyRetrieval, "returns no results", func(o *observation) string { return o.emptyRetriever }},
	} {
		shows := func(o *observation) bool { return pattern.step(o) != "" }
		if failing, passing := count(inv.failing, shows), count(inv.passing, shows); isLargeEffect(failing, len(inv.failing), passing, len(inv.passing)) {
			o := inv.failing[slices.IndexFunc(inv.failing, shows)]
			return diagnosis{pattern.playbook, "the calls in the failing traces", pattern.step(o), o.codes[pattern.step(o)], o, pattern.does + " in " + inv.describeCounts(failing, passing)}
		}
	}
	if d.vague && inv.cause != nil && inv.cause.aspect == systemPrompt {
		d.playbook, d.decidedBy = &promptRegression, "the system prompt that the failing traces share"
	}
	return d
}

// initialPlaybook picks a playbook by the incident's detection or error text alone, and says
// what decided it.
func (inv *investigation) initialPlaybook() (kind *playbook, rule string) {
	if d := inv.incident.Detected; d != nil {
		kind = classifierKinds[classifierOf(d)]
		switch {
		case kind != nil:
		case d.Rule.Type == "pii":
			kind = &leak
		case latencyField.Match(d.Rule.Config):
			kind = &latency
		case costField.Match(d.Rule.Config):
			kind = &cost
		default:
			kind = &custom
		}
		return kind, "the detection's rule"
	}
	for _, known := range errorKinds {
		if known.pattern.MatchString(inv.example.text) {
			return known.playbook, "the wording of the error"
		}
	}
	return &unknown, "an error that fits no known kind"
}

func (inv *investigation) describeCounts(failing, passing int) string {
	return fmt.Sprintf("%d of %d failing traces and %d of %d passing ones", failing, len(inv.failing), passing, len(inv.passing))
}

func count(sample []*observation, has func(*observation) bool) (n int) {
	for _, o := range sample {
		if has(o) {
			n++
		}
	}
	return n
}
