package toolresult

import (
	"slices"

	"github.com/tidwall/gjson"
)

var (
	// reportingWords name tools that tell someone about the work, and do none of it.
	reportingWords = newWordSet("notify notification email mail sms slack message log audit alert escalate confirmation receipt think")
	fallbackWords  = newWordSet("fallback backup secondary alternate alternative alt mirror replica cached cache legacy retry")
	fillerWords    = newWordSet("get by to from for of with through via and the in on v mcp tool api call")
)

// IsFallback reports whether a call of one tool may have done the job of an earlier call of
// another that failed, and is not just the next step. It goes by their names and arguments.
func IsFallback(failedTool, failedArguments, laterTool, laterArguments string) bool {
	failed, later := ParseName(failedTool), ParseName(laterTool)
	switch {
	case later.has(reportingWords) && !failed.has(reportingWords), later.Reads() && failed.writes(), later.writes() && failed.Reads():
		return false
	case later.has(fallbackWords), later.includes(failed):
		return true
	case later.writes() && failed.writes():
		return later.sharesAction(failed) || failed.sharesAction(later)
	}
	shared := slices.DeleteFunc(slices.Clone(later), func(word string) bool { return fillerWords[word] || !slices.Contains(failed, word) })
	if slices.ContainsFunc(shared, func(word string) bool { return !readVerbs[word] }) {
		return true
	}
	// search_hotels is no fallback for search_flights, but search_bing may be one for search_google.
	asked, askedLater := argumentValues(failedArguments), argumentValues(laterArguments)
	sameURL := slices.ContainsFunc(asked, func(value string) bool { return isURL(value) && slices.Contains(askedLater, value) })
	return sameURL || slices.Equal(asked, askedLater) && len(asked)+len(shared) > 0
}

// includes reports whether the name has every word of another.
func (n Name) includes(other Name) bool {
	return len(other) > 0 && !slices.ContainsFunc(other, func(word string) bool { return !slices.Contains(n, word) })
}

// sharesAction reports whether the other name has this one's verb, and that verb says what is done.
func (n Name) sharesAction(other Name) bool {
	verb := n.verb()
	return specificWrites[verb] && slices.Contains(other, verb)
}

// argumentValues returns a call's arguments without their names, in sorted order.
func argumentValues(arguments string) (values []string) {
	const maxBytes = 1024
	if arguments == "" {
		return nil
	}
	if len(arguments) > maxBytes || arguments[0] != '{' {
		return []string{arguments}
	}
	for _, value := range gjson.Parse(arguments).ForEach {
		values = append(values, value.String())
	}
	slices.Sort(values)
	return values
}

func isURL(text string) bool { return containsAny(text, "://", "www.") }
