package toolresult

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/callboard/callboard/tools/detect/phrases"
)

const (
	// maxHeadBytes is how much of a text's first line is matched.
	maxHeadBytes = 120
	// maxStatementBytes is the longest text that is taken for a tool's own statement, and not for a document.
	maxStatementBytes = 400
	// maxPageHeadBytes is how far into a web page its title is looked for.
	maxPageHeadBytes = 2048
)

// errorWords matches the words of which a text must have one to start as an error. It spares most
// texts the regular expressions.
var errorWords = phrases.MustCompile("error|err|exception|traceback|fatal|panic|http|status|exit|exited|bash|sh|failed|failure")

// errorLabel matches a start that labels a text as an error, whatever follows. "Error handling
// in Go" and "Error rate: 2%" have no such label.
var errorLabel = regexp.MustCompile(`^(?:[\w.]+(?:Error|Exception)(?:[:(]|$)|(?i:` +
	`(?:(?:tool|api|mcp|http|server|client|internal|unexpected|unknown|network|connection|database|upstream|execution|runtime|validation|system|fatal|unhandled|an?)[ _]){0,3}` +
	`(?:error|err|exception)(?:\s*(?:[:!\]>(]|-|\.?$)|\s+(?:\d|code:|(?:while|when|during|from|in (?:tool|call|thread)|occurred|has occurred)\b|` +
	`(?:execut|call|fetch|process|runn|invok|connect|gett|read|writ|send|creat|updat|delet|load|pars|retriev|search|query|open|access|sav|download|upload)ing\b))|` +
	`tool_use_error|traceback \(most recent|(?:fatal|panic|failed|failure)\s*[:!]|(?:/bin/)?(?:ba)?sh: |` +
	`(?:http(?:/[\d.]+)?|(?:http )?status(?: code)?):? [45]\d\d\b))`)

// exitCode matches a line that gives a program's exit code.
var exitCode = regexp.MustCompile(`(?im)^\W*(?:(?:the )?(?:command|process|script|program) )?(?:(?:failed|exited|finished|returned) (?:with )?(?:non-zero )?(?:exit )?|exit[ _])(?:code|status)\W{1,3}(\d+)`)

// failureStatement matches a short text that says that the call failed.
var failureStatement = phrases.MustCompile(
	"^ failed_to|unable_to|could_not|couldnt|something_went_wrong|unauthorized|unauthenticated|not_authorized|not_authenticated|rate_limited|too_many_requests|bad_gateway",
	"^ forbidden|timeout|timed_out|not_found $",
	"^ permission|access denied",
	"^ connection refused|reset|timed_out|failed",
	"^ econnrefused|econnreset|etimedout|enotfound",
	"^ ~1 rate_limit|quota|deadline exceeded|reached",
	"^ ~2 request|call|tool|execution|operation|command|query|authentication|authorization|upstream|gateway failed|timed_out|timeout",
	"^ ~2 service|server|upstream|backend|database|api ~2 unavailable|unreachable|overloaded",
	"^ invalid api_key|token|credentials|argument/s|parameter/s|input|request",
)

// failedAction matches a short text that says that something failed. From a tool that only reads,
// that is the state of a record.
var failedAction = phrases.MustCompile(
	"^ ~1 failed|declined|denied|rejected",
	"^ ~3 was|has|has_been failed|declined|denied|rejected",
	"^ ~4 is|was incorrect|invalid",
	"^ ~3 not_found",
	"^ cannot|cant|invalid|insufficient|conflict|merge_conflict",
	"^ no ~1 access|permission/s",
	"^ you dont|do_not have ~1 access|permission/s",
)

// errorInText returns a text that starts as an error, or "". whole means that the text is the
// whole result, and not one member of it.
func (c call) errorInText(text string, whole bool) string {
	if whole && c.hasFailingExit(text) {
		return text
	}
	head, rest, _ := strings.Cut(text[:min(len(text), maxStatementBytes)], "\n")
	head = strings.TrimLeftFunc(head[:min(len(head), maxHeadBytes)], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	head = strings.TrimRight(head, "> \r")
	mayBeLabelled := matches(errorWords, head) || containsAny(head, "Error", "Exception")
	switch {
	case mayBeLabelled && errorLabel.MatchString(head):
		if c.isLog(head, rest) {
			return ""
		}
	case isStatusLine(head):
	case len(text) > maxStatementBytes || c.name.has(diagnosticWords):
		return ""
	case startsWith(failureStatement, head):
	case whole && !c.name.Reads() && startsWith(failedAction, head) && !strings.HasPrefix(head, "0 "):
	default:
		return ""
	}
	return strings.TrimLeft(text, "<")
}

// startsWith reports whether one of the phrases starts in a text's first sentence.
func startsWith(set *phrases.Set, text string) (found bool) {
	set.Scan(text, func(_, offset int) { found = found || offset == 0 })
	return found
}

// logMarks matches a timestamp or a log level near the start of a line.
var logMarks = regexp.MustCompile(`(?m)^.{0,12}(?:\d{4}-\d\d-\d\d[T ]\d\d:|\b(?:INFO|WARN|WARNING|DEBUG)\b)`)

// isLog reports whether a text whose first line is labelled as an error is an extract of a log.
func (c call) isLog(first, rest string) bool {
	if c.name.has(diagnosticWords) && (rest != "" || !strings.HasPrefix(first, "Error")) {
		return true
	}
	return logMarks.MatchString(first) || logMarks.MatchString(rest)
}

// isStatusLine reports whether a text starts like "503 Service Unavailable".
func isStatusLine(text string) bool {
	if len(text) < 4 || text[0] != '4' && text[0] != '5' {
		return false
	}
	code, _ := strconv.Atoi(text[:3])
	name, rest := http.StatusText(code), strings.ToLower(strings.TrimLeft(text[3:], " :-|"))
	rest = strings.NewReplacer("temporarily ", "", "time-out", "timeout", "page ", "").Replace(rest)
	return name != "" && (strings.HasPrefix(rest, strings.ToLower(name)) || strings.HasPrefix(rest, "client error") || strings.HasPrefix(rest, "server error"))
}

// hasFailingExit reports whether a program's output starts or ends with an exit code that means failure.
func (c call) hasFailingExit(text string) bool {
	for _, part := range [...]string{text[:min(len(text), maxHeadBytes)], text[max(0, len(text)-maxHeadBytes):]} {
		if !containsAny(part, "xit", "failed with") || c.name.Reads() {
			continue
		}
		if match := exitCode.FindStringSubmatch(part); match != nil {
			code, _ := strconv.ParseInt(match[1], 10, 64)
			return c.isFailingExit(code)
		}
	}
	return false
}

var (
	pageHeading = regexp.MustCompile(`(?i)<(?:title|h1)[^>]*>\s*([^<]+)`)
	// errorHeading matches the headings of error pages that are no status line.
	errorHeading = regexp.MustCompile(`(?i)^(?:[45]\d\d|(?:page )?not found|forbidden|access denied|service (?:temporarily )?unavailable|bad gateway|gateway time-?out|(?:application|server|internal server) error|error(?: [45]\d\d.*)?|.*\| 5\d\d: .*)$`)
)

// errorInPage returns the heading of an HTML error page, or "". A heading that goes on, as in
// "404 Not Found: how to fix it", is that of an article.
func errorInPage(text string) string {
	const longestStatusLine = 36
	if text[0] != '<' {
		return ""
	}
	for _, match := range pageHeading.FindAllStringSubmatch(text[:min(len(text), maxPageHeadBytes)], 2) {
		heading := strings.TrimSpace(match[1])
		if errorHeading.MatchString(heading) || isStatusLine(heading) && len(heading) <= longestStatusLine && !strings.Contains(heading[4:], ":") {
			return heading
		}
	}
	return ""
}
