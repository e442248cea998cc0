// Package toolresult tells whether what a tool returned reports that the call failed, and
// whether another tool is a fallback for it. It imports the trace model and the phrase matcher.
package toolresult

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/phrases"
)

const (
	// maxJSONBytes is how much of a JSON text is read. The parser takes a value that is cut short.
	maxJSONBytes = 64 << 10
	// maxDepth bounds the nesting of objects, and of JSON inside strings.
	maxDepth = 16
	// maxMessageBytes is how much of an error's text is read and kept.
	maxMessageBytes = 300
)

// call is a tool call whose result is being read.
type call struct {
	name      Name
	arguments string
}

// Error returns the error that a tool's result reports, or "" if it reports none. A result that
// only mentions errors reports none, and neither does a search that found nothing. The text is a
// copy.
func Error(tool, arguments, result string) string {
	c := call{ParseName(tool), arguments}
	message := c.errorIn(result, 0)
	if message == "" || c.foundNothing(message) {
		return ""
	}
	return strings.Clone(wire.Clip(message, maxMessageBytes))
}

// FoundNothing reports whether a tool's error only says that what it looked for does not exist.
func FoundNothing(tool, arguments, message string) bool {
	return call{ParseName(tool), arguments}.foundNothing(message)
}

// errorIn returns the error in a text, which may be JSON, a Python dict, a web page or prose.
func (c call) errorIn(text string, depth int) string {
	text = strings.TrimSpace(text)
	switch {
	case text == "" || depth > maxDepth:
		return ""
	case isJSON(text):
		return c.errorInValue(gjson.Parse(trace.DictAsJSON(text[:min(len(text), maxJSONBytes)])), depth, false)
	case containsAny(text[max(0, len(text)-32):], "isError=True", "is_error=True"): // An MCP result, as Python prints it.
		return text
	}
	return cmp.Or(errorInPage(text), c.errorInText(text, depth == 0))
}

// isJSON reports whether a text has the outline of a JSON object, string, or array of those.
func isJSON(text string) bool {
	switch first, last := text[0], text[len(text)-1]; first {
	case '{':
		return last == '}' || strings.HasPrefix(text, `{"`) // The sender may have cut it short.
	case '[':
		return last == ']' && strings.IndexByte("{[\" \n", text[1]) >= 0
	case '"':
		return last == '"' && len(text) > 1
	}
	return false
}

var (
	// absence matches a statement that something does not exist.
	absence = phrases.MustCompile(
		"not_found|notfound|no_such|does_not_exist|doesnt_exist|nothing_found|could_not_find|couldnt_find|cannot_find|unable_to_find|could_not_be_found",
		"no ~3 found|result/s|match/es/ing|record/s|rows|hits",
	)
	// missingInfrastructure matches the absence of something that the tool itself needs, and a
	// status line, which does not say what is absent.
	missingInfrastructure = phrases.MustCompile(
		"command|module|table|column|relation|index|collection|bucket|database|host|endpoint|route|model|deployment|method|function|tool|credentials|config|api_key|token",
		"^ not_found|404",
		"error|http|status 404|not_found",
	)
)

// foundNothing reports whether a message is the valid answer of a lookup that found nothing.
func (c call) foundNothing(message string) bool {
	message = message[:min(len(message), maxMessageBytes)]
	return matches(absence, message) && c.name.Reads() && !matches(missingInfrastructure, message) && !isURL(c.arguments)
}

func matches(set *phrases.Set, text string) (found bool) {
	set.Scan(text, func(_, _ int) { found = true })
	return found
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
