package fixes

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// digestPrefix starts a concealed text. No safe name has it.
const digestPrefix = "#sha256:"

// personalFields matches the names of fields whose values may identify a person, however they look.
var personalFields = regexp.MustCompile(`(?i)(user|customer|account|session|person|member)[._-]?(id|name)?$|email|phone|^tag$|^arguments\.`)

// Conceal returns a field's text as it may be stored outside its trace. A name is kept. Other
// text is replaced by a digest, so that deleting the trace erases it, and package concealed
// finds it again in the index.
func Conceal(field, text string) string {
	if text == "" || IsConcealed(text) || IsSafeName(text) && !strings.Contains(text, "@") && !personalFields.MatchString(field) {
		return text
	}
	return Digest(text)
}

// Digest returns the concealed form of a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return digestPrefix + hex.EncodeToString(sum[:8])
}

// IsConcealed reports whether a stored text is a digest.
func IsConcealed(text string) bool { return strings.HasPrefix(text, digestPrefix) }

// Concealed returns the condition with Conceal applied to each of its texts.
func (c Condition) Concealed() Condition {
	return c.MapTexts(func(text string) string { return Conceal(c.Field, text) })
}

// MapTexts returns a copy of the condition in which each text of the value is replaced.
func (c Condition) MapTexts(replace func(string) string) Condition {
	c.Value = mapTexts(c.Value, replace)
	return c
}

func mapTexts(value any, replace func(string) string) any {
	var mapped []any
	switch value := value.(type) {
	case string:
		return replace(value)
	case []string:
		for _, item := range value {
			mapped = append(mapped, replace(item))
		}
	case []any:
		for _, item := range value {
			mapped = append(mapped, mapTexts(item, replace))
		}
	default:
		return value
	}
	return mapped
}
