package signature

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/callboard/callboard/protocol/wire"
)

const (
	placeholder = "#"
	// An error's start says what it is. Its end is often a dump that differs each time.
	maxErrorChars = 240
	maxReadChars  = 4 * maxErrorChars
	// serverError stands for every status from 500 to 599, since one outage gives several of them.
	serverError = "5xx"
)

var (
	// variable matches the parts of a word that differ between two reports of one fault.
	variable = regexp.MustCompile(strings.Join([]string{
		`[a-zA-Z][\w+.-]*://[^"'<>)\]]*[^"'<>)\].,;:]`, // A URL.
		`[\w.+-]+@[\w.-]+\w`,                           // An email address.
		`(?:\b[A-Za-z]:|\B~|\B\.{1,2}|\B)(?:[/\\]+[\w.@%+~$*-]*[\w*])+/?(?:\?[\w=&%+.-]*\w)?`, // A path from a root.
		`[\w.-]+(?:[/\\][\w.@%+-]*\w){2,}`,                                // A relative path.
		`(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)+`,                      // A host and its port, or a file and a line.
		`(?:[\w.-]+/)?[\w.-]*\w\.(?:` + suffixes + `)\b(?:\.[a-z]{2}\b)?`, // A file or a host.
		`\b(?:[0-9a-fA-F]{1,4}:{1,2}){3,}[0-9a-fA-F]{1,4}\b`,              // An IPv6 or MAC address.
		`[\w-]*\*{3,}\w*`, // A secret that is partly hidden.
		`-?(?:[\w-]+\.)*[\w-]*\d(?:[\w-]|\.\w|[,:/+]\d)*`, // A word with a digit.
		`\b[a-f]{8,}\b`, // A run of hex.
		`\b[a-z]{2,8}[_-][a-z]*(?:[A-Z]+[a-z]{1,3}){2,}[A-Za-z]*\b`, // An id such as req_kXbQzTfw.
	}, "|"))
	// date matches the names of days and months beside a masked number.
	date = regexp.MustCompile(`\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(?:# )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6} #`)
	// repeated matches a list of masked values, whose length varies too.
	repeated = regexp.MustCompile(`#(?:,? ?#)+|'#'(?:, ?'#')+|"#"(?:, ?"#")+`)

	// statusLabels are the words that come before an HTTP status.
	statusLabels = strings.Fields("http https status statuscode status_code code error err returned responded response got received api upstream failed")
	// roles are the words that come before a person's name.
	roles = strings.Fields("user customer passenger guest patient employee member traveler traveller recipient contact")
)

// suffixes end the names of files and hosts.
const suffixes = "com|net|org|io|ai|dev|cloud|internal|local|svc|pdf|csv|txt|md|docx?|xlsx?|pptx?|png|jpe?g|gif|zip|html?|xml|ya?ml|jsonl?|log|tmp|py|js|ts"

// Mask replaces what varies between occurrences of an error with #: words with a digit, quoted
// values, paths, URLs, addresses and people's names. It keeps an HTTP status.
func Mask(message string) string {
	words := strings.Fields(maskQuoted(wire.Clip(withoutStack(message), maxReadChars)))
	masked := make([]string, len(words))
	for n, word := range words {
		masked[n] = word
		switch {
		case mayVary(word):
			masked[n] = maskWord(words, n)
		case isPersonName(words, masked, n):
			masked[n] = placeholder + strings.TrimLeftFunc(word, isWordRune)
		}
	}
	text := strings.Join(masked, " ")
	if strings.Contains(text, placeholder) {
		text = repeated.ReplaceAllStringFunc(date.ReplaceAllLiteralString(text, placeholder), func(list string) string {
			return list[:2*strings.Index(list, placeholder)+1] // The first value, with its quotes.
		})
	}
	return wire.Clip(text, maxErrorChars)
}

// withoutStack returns an error's text without its stack trace, which changes with each release
// and each caller.
func withoutStack(message string) string {
	if strings.HasPrefix(message, "Traceback (") { // Python's frames are indented, and the exception follows.
		frames := message[strings.LastIndex(message, "\n  File ")+1:]
		for line := range strings.Lines(frames) {
			if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "Traceback (") {
				return line
			}
		}
	}
	for _, start := range []string{"\n    at ", "\n\tat ", "\n   at ", "\nTraceback (", "\ngoroutine "} {
		message, _, _ = strings.Cut(message, start)
	}
	return message
}

// mayVary reports whether variable could match in a word. It is a cheap test that spares most
// words the regular expression.
func mayVary(word string) bool {
	hex := 0
	for _, c := range []byte(strings.TrimRight(word, ".:")) {
		hex++
		if c < 'a' || c > 'f' {
			hex = 0
		}
		if hex == 8 || '0' <= c && c <= '9' || strings.IndexByte(`@_/\.:*-`, c) >= 0 {
			return true
		}
	}
	return false
}

// maskWord masks the varying parts of the nth word of a message.
func maskWord(words []string, n int) string {
	word := words[n]
	var masked strings.Builder
	end := 0
	for _, match := range variable.FindAllStringIndex(word, -1) {
		masked.WriteString(word[end:match[0]])
		end = match[1]
		switch value := word[match[0]:end]; {
		case isQualifier(value, word[end:]):
			masked.WriteString(value)
		case !isStatus(words, n, match[0], end):
			masked.WriteString(placeholder)
		case value[0] == '5':
			masked.WriteString(serverError)
		default:
			masked.WriteString(value)
		}
	}
	return masked.String() + word[end:]
}

// isQualifier reports whether what looks like a host or a file is part of a name in code, as in
// java.net.SocketException or response.json().
func isQualifier(value, rest string) bool {
	member, isQualified := strings.CutPrefix(rest, ".")
	return !strings.ContainsAny(value, `0123456789/\@`) && (isQualified && isWord(member) && member[0] != '.' || strings.HasPrefix(rest, "()"))
}

// isStatus reports whether a part of the nth word is the HTTP status of a failure. It is if it
// starts the message, follows a label such as "status", or comes before its reason phrase.
func isStatus(words []string, n, start, end int) bool {
	code, err := strconv.Atoi(words[n][start:end])
	if err != nil || code < 400 || code > 599 || code < 500 && http.StatusText(code) == "" {
		return false
	}
	before := strings.TrimRightFunc(words[n][:start], isPunctuation)
	if before == "" && n > 0 {
		before = strings.TrimRightFunc(words[n-1], isPunctuation)
	}
	label := strings.ToLower(before[strings.LastIndexFunc(before, isPunctuation)+1:])
	next := ""
	if n+1 < len(words) && end == len(words[n]) {
		next = strings.TrimFunc(words[n+1], isPunctuation)
	}
	if reason, _, _ := strings.Cut(http.StatusText(code), " "); next != "" && next == reason {
		return true
	}
	if next == strings.ToLower(next) && strings.HasSuffix(next, "s") && next != "status" && !strings.HasPrefix(label, "http") {
		return false // A count, as in "got 404 rows".
	}
	return n == 0 && before == "" || slices.Contains(statusLabels, label) || strings.HasSuffix(label, "error") ||
		strings.HasSuffix(label, "exception") || strings.HasPrefix(before, "HTTP/") || label == "with" && next == ""
}

// isPersonName reports whether the nth word is capitalized, and follows a role such as "customer"
// or the start of a name. masked has the words before it.
func isPersonName(words, masked []string, n int) bool {
	if n == 0 || !isCapitalized(strings.TrimRightFunc(words[n], isPunctuation)) || isDistinguishing(words[n]) {
		return false
	}
	continuesName := masked[n-1] == placeholder && isCapitalized(words[n-1])
	return continuesName || slices.Contains(roles, words[n-1])
}

// isCapitalized reports whether a word starts with a capital letter and ends with a small one.
func isCapitalized(word string) bool {
	return strings.IndexFunc(word, unicode.IsUpper) == 0 && strings.TrimRightFunc(word, unicode.IsLower) != word
}

func isPunctuation(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
