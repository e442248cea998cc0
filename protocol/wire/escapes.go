package wire

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxEscapeLen is the length in bytes of the longest JSON escape, a surrogate pair.
const MaxEscapeLen = 12

// Unescape decodes one level of JSON escapes anywhere in a text, and leaves other
// backslashes alone. The text need not be JSON: senders cut it short, or quote it
// inside a sentence. The terms in stored search indexes depend on its result.
func Unescape(text string) string { return unescape(text, false, nil) }

// UnescapeNested decodes the escapes of JSON that is quoted inside JSON, to any depth,
// by reading each run of backslashes as one. Unless onEscape is nil, it is called with
// the offset just after each escape, in the result and in text.
func UnescapeNested(text string, onEscape func(unescaped, original int)) string {
	return unescape(text, true, onEscape)
}

func unescape(text string, nested bool, onEscape func(unescaped, original int)) string {
	at := strings.IndexByte(text, '\\')
	if at < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	rest := text
	for ; at >= 0; at = strings.IndexByte(rest, '\\') {
		plain.WriteString(rest[:at])
		for nested && at+1 < len(rest) && rest[at+1] == '\\' {
			at++
		}
		r, size := DecodeEscape(rest[at:])
		plain.WriteRune(r)
		rest = rest[at+size:]
		if onEscape != nil {
			onEscape(plain.Len(), len(text)-len(rest))
		}
	}
	plain.WriteString(rest)
	return plain.String()
}

// DecodeEscape returns the character and the length of the JSON escape at the start
// of text, which must be a backslash. A backslash that starts no escape stands for
// itself. It looks at no more than MaxEscapeLen bytes.
func DecodeEscape(text string) (r rune, size int) {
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
			return pair, MaxEscapeLen
		}
	}
	return first, 6
}

// codeUnit reads the \uXXXX at the start of text.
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
