package signature

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// closingQuotes gives the mark that ends a quotation, by the mark that starts it.
var closingQuotes = map[rune]rune{'"': '"', '\'': '\'', '`': '`', '“': '”', '‘': '’', '«': '»', '「': '」'}

// errorKeys name the members of an error object that say what went wrong.
var errorKeys = strings.Fields("message msg error errors err code type reason status detail details title description " +
	"error_code error_type error_message error_description errorcode errortype errormessage")

// statusLine matches an HTTP status with its reason phrase, which some clients quote.
var statusLine = regexp.MustCompile(`^[45]\d\d [A-Z][A-Za-z -]+$`)

// maskQuoted replaces each quoted value with #, and keeps its quotation marks. It keeps the keys
// of an object, and quoted text that is itself the error, as in {"message": "out of stock"}.
func maskQuoted(text string) string {
	var masked strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		opening, width := utf8.DecodeRuneInString(text[at:])
		before, start := text[:at], at+width
		at = start
		if !unicode.In(opening, unicode.Quotation_Mark) && opening != '`' || endsInWord(before) {
			continue
		}
		closing := closingQuotes[opening]
		length := quotedLength(text[start:], closing)
		if length < 0 {
			continue
		}
		value, end := text[start:start+length], start+length
		at = end + utf8.RuneLen(closing)
		masked.WriteString(text[copied:start])
		copied = end
		switch {
		case isKey(before, text[at:]) || value == "":
			masked.WriteString(value)
		case isErrorText(before, value, text[at:]) || statusLine.MatchString(value):
			masked.WriteString(maskQuoted(strings.ReplaceAll(value, `\"`, `"`)))
		default:
			masked.WriteString(placeholder)
		}
	}
	return masked.String() + text[copied:]
}

// endsInWord reports whether text ends with a Latin letter or a digit, so that a quotation mark
// after it is an apostrophe.
func endsInWord(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return unicode.In(last, unicode.Latin, unicode.Digit)
}

// quotedLength returns the number of bytes before the mark that closes a quotation, or -1. It
// passes over escaped marks and apostrophes.
func quotedLength(text string, closing rune) int {
	for at, r := range text {
		if r != closing || strings.HasSuffix(text[:at], `\`) {
			continue
		}
		if next, _ := utf8.DecodeRuneInString(text[at+utf8.RuneLen(r):]); !unicode.Is(unicode.Latin, next) {
			return at
		}
	}
	return -1
}

// isKey reports whether the quotation between two texts is the key of an object's member.
func isKey(before, after string) bool {
	before = strings.TrimRight(before, " \t\r\n")
	return strings.HasPrefix(strings.TrimLeft(after, " "), ":") && (strings.HasSuffix(before, "{") || strings.HasSuffix(before, ","))
}

// isErrorText reports whether the quotation between two texts says what went wrong. It does if it
// is the whole message, the argument of an exception, the value of a key such as "message", or a
// phrase about a failure that follows a colon.
func isErrorText(before, value, after string) bool {
	label := strings.TrimRightFunc(before, isPunctuation)
	if label == "" {
		return strings.TrimFunc(after, isPunctuation) == "" || strings.HasPrefix(before, "(")
	}
	signs := before[len(label):]
	label = strings.ToLower(label[strings.LastIndexFunc(label, isPunctuation)+1:])
	if signs == "(" {
		return label != "keyerror" && (strings.HasSuffix(label, "error") || strings.HasSuffix(label, "exception"))
	}
	if signs == ": " && strings.Contains(value, " ") && hasFailureWord(value) {
		return true
	}
	return strings.ContainsAny(signs, ":=") && slices.Contains(errorKeys, label)
}
