package trace

import (
	"strings"
	"unicode"
)

// Step returns the span's name without what varies between runs of the same step: the model
// that it called, and any word that is a number or an id. "chat gpt-4o" is "chat", and
// "retry 3" is "retry". A tool's own name is kept whole.
func (s *Span) Step() string {
	name := s.Name
	if s.Tool != "" && strings.HasSuffix(name, s.Tool) && !hasDigit(name[:len(name)-len(s.Tool)]) && s.Tool != name {
		return name
	}
	if s.Model != "" {
		name = withoutModel(name, s.Model)
	}
	if hasDigit(name) {
		name = withoutNumbers(name)
	}
	if name == s.Name {
		return name
	}
	name = strings.TrimFunc(name, func(r rune) bool { return isNameSeparator(r) || r == '(' || r == '[' })
	if name == "" {
		return strings.ToLower(string(s.Kind))
	}
	return name
}

// withoutModel removes the model from a span's name. The name may have the model that was
// requested, which is a prefix of the dated one that answered, or lack the provider's prefix.
func withoutModel(name, model string) string {
	model = model[strings.LastIndexByte(model, '/')+1:]
	start := strings.LastIndexAny(name, " :/([") + 1
	last := strings.TrimRight(name[start:], ")]")
	const shortestModel = 2
	if len(last) >= shortestModel && (strings.HasPrefix(model, last) || strings.HasPrefix(last, model)) && (start > 0 || last == model) {
		if space := strings.LastIndexByte(name[:start], ' '); space >= 0 && name[start-1] == '/' {
			return name[:space]
		}
		return name[:start]
	}
	if len(model) > shortestModel && strings.Contains(name, model) {
		return strings.Join(strings.Fields(strings.ReplaceAll(name, model, "")), " ")
	}
	return name
}

// withoutNumbers removes each word that is a number or an id, with the separator before it.
func withoutNumbers(name string) string {
	if !strings.Contains(name, "-") {
		return removeWords(name, isNameSeparator)
	}
	// An id such as a UUID has parts that need not hold a digit, so it is first tried whole.
	return removeWords(removeWords(name, func(r rune) bool { return r != '-' && isNameSeparator(r) }), isNameSeparator)
}

func removeWords(name string, isSeparator func(rune) bool) string {
	var kept strings.Builder
	for name != "" {
		word := strings.TrimLeftFunc(name, isSeparator)
		start := len(name) - len(word)
		if end := strings.IndexFunc(word, isSeparator); end >= 0 {
			word = word[:end]
		}
		if !isNumberOrID(word) {
			kept.WriteString(name[:start+len(word)])
		}
		name = name[start+len(word):]
	}
	return kept.String()
}

// isNumberOrID reports whether a word is a number, a long hexadecimal string, or has many digits.
// A name such as "s3" or "v2" is none of these.
func isNumberOrID(word string) bool {
	const manyDigits, shortestHex = 3, 6
	word = strings.Trim(word, "()[]")
	digits := 0
	for _, r := range word {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	if digits == 0 {
		return false
	}
	if len(word) >= shortestHex && strings.Trim(word, "0123456789abcdefABCDEF-") == "" {
		return true
	}
	return digits == len(word) || digits >= manyDigits && !strings.Contains(word, "-")
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func isNameSeparator(r rune) bool { return strings.ContainsRune(" _-./:#=,", r) }
