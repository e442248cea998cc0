package scoring

import (
	"regexp"
	"strings"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// Signature is what failing traces have in common when they fail in the same way.
// Each signature is an incident. It has either a Detection, or a Span and an Error.
type Signature struct {
	Workflow string
	// Detection is a detection's key.
	Detection string
	// Span names the deepest failing span, and Error is its error with ids masked.
	Span, Error string
}

const (
	separator    = "\x00"
	maxNameChars = 256
	// An error's start says what it is. Its end is often a dump that differs each time.
	maxErrorChars = 240
)

// Name returns the signature as the name of an index aggregate.
func (s Signature) Name() string {
	part := func(text string) string { return strings.ReplaceAll(wire.Clip(text, maxNameChars), separator, " ") }
	return strings.Join([]string{part(s.Workflow), s.Detection, part(s.Span), s.Error}, separator)
}

// ParseSignature undoes Name.
func ParseSignature(name string) Signature {
	parts := append(strings.SplitN(name, separator, 4), "", "", "")
	return Signature{parts[0], parts[1], parts[2], parts[3]}
}

// IncidentID returns the id of the incident whose signature has the name.
func IncidentID(project ident.ID, name string) ident.ID {
	return ident.Derive(project, "incident "+name)
}

// FixID returns the id that an incident's fix has, once there is one.
func FixID(incident ident.ID) ident.ID { return ident.Derive(incident, "fix") }

// FailingSpan returns the deepest errored span, the first of them on a tie, or nil.
func FailingSpan(t *trace.Trace) (deepest *trace.Span) {
	for n := range t.Spans {
		if span := &t.Spans[n]; span.Failed && (deepest == nil || span.Depth > deepest.Depth) {
			deepest = span
		}
	}
	return deepest
}

// variable matches what differs between two reports of one fault: an address, a
// word with a digit in it, a run of hex, or a prefixed id such as req_kXbQzTfw.
var variable = regexp.MustCompile(`[\w.+-]+@[\w.-]+\w|-?[\w-]*\d(?:[\w-]|[.,:/+]\d)*|\b[a-f]{8,}\b|\b[a-z]{2,8}_[a-z]*(?:[A-Z]+[a-z]{1,3}){2,}[A-Za-z]*\b`)

// mayVary reports whether variable could match in a word. It is a cheap test that spares
// most words the regular expression, which matches no space.
func mayVary(word string) bool {
	hex := 0
	for _, c := range []byte(word) {
		hex++
		if c < 'a' || c > 'f' {
			hex = 0
		}
		if hex == 8 || c == '@' || c == '_' || '0' <= c && c <= '9' {
			return true
		}
	}
	return false
}

// Mask replaces the ids and numbers in an error with #.
func Mask(message string) string {
	words := strings.Fields(wire.Clip(message, 4*maxErrorChars))
	for n, word := range words {
		if mayVary(word) {
			words[n] = variable.ReplaceAllLiteralString(word, "#")
		}
	}
	return wire.Clip(strings.Join(words, " "), maxErrorChars)
}
