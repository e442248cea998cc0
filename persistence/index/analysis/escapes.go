package analysis

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// LongestEscape is the bytes of a surrogate pair.
const LongestEscape = 12

// Unescape undoes JSON's escapes wherever they stand in a text, and leaves other
// backslashes alone. The text need not be JSON: senders cut it short, or quote it
// inside a sentence.
func Unescape(text string) string {
	at := strings.IndexByte(text, '\\')
	if at < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for ; at >= 0; at = strings.IndexByte(text, '\\') {
		r, size := Escape(text[at:])
		plain.WriteString(text[:at])
		plain.WriteRune(r)
		text = text[at+size:]
	}
	plain.WriteString(text)
	return plain.String()
}

// Escape reads what starts with the backslash at the start of text. It looks at no
// more than LongestEscape bytes.
func Escape(text string) (r rune, size int) {
	if len(text) > 1 {
		if at := strings.IndexByte(`"\/nrtbf`, text[1]); at >= 0 {
			return rune("\"\\/\n\r\t\b\f"[at]), 2
		}
	}
	first, ok := codeUnit(text)
	if !ok {
		return '\\', 1
	}
	if second, ok := codeUnit(text[6:]); ok {
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, LongestEscape
		}
	}
	return first, 6
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
}

// LooksEscaped reports whether a text's backslashes are JSON's, unlike those of
// C:\new\table.
func LooksEscaped(text string) bool {
	if !strings.Contains(text, `\`) {
		return false
	}
	if _, rest, ok := strings.Cut(text, `\u`); ok {
		if _, ok := codeUnit(text[len(text)-len(rest)-2:]); ok {
			return true
		}
	}
	return text[0] == '"' || strings.Contains(text, `{"`) || strings.Contains(text, `{\"`) || strings.Contains(text, `{'`) || strings.HasPrefix(text, `['`)
}

// isJSON reports whether a text starts as a JSON object or list of text does.
func isJSON(text string) bool {
	rest := strings.TrimLeft(text, "[ \t\r\n")
	if inner, isObject := strings.CutPrefix(rest, "{"); isObject {
		return strings.HasPrefix(strings.TrimLeft(inner, " \t\r\n"), `"`)
	}
	return strings.HasPrefix(rest, `"`) && strings.Contains(text[:len(text)-len(rest)], "[")
}
