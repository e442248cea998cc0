package convert

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// pythonToken matches what Python's repr writes differently from JSON: strings,
// constants, timestamps, and the parts of a NumPy array.
var pythonToken = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|None|nan|` +
	`(?:datetime\.datetime|Timestamp)\((?:[^()]|\([^()]*\))*\)|array\(|,\s*dtype=\w+\)|\}\s+\{`)

var pythonConstants = map[string]string{"True": "true", "False": "false", "None": "null", "nan": "null"}

// pythonToJSON rewrites the repr of a list or dict, which pandas writes in a CSV cell,
// as JSON. The result is valid JSON only if the text was such a repr.
func pythonToJSON(text string) string {
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return ""
	}
	return pythonToken.ReplaceAllStringFunc(text, func(token string) string {
		switch token[0] {
		case '\'', '"':
			return quote(pythonString(token))
		case 'a', ',':
			return ""
		case '}':
			return "},{"
		}
		return cmp.Or(pythonConstants[token], "null")
	})
}

// pythonString returns the value of a quoted string, or the token itself if an escape is invalid.
func pythonString(token string) string {
	var text strings.Builder
	for rest := token[1 : len(token)-1]; rest != ""; {
		char, _, tail, err := strconv.UnquoteChar(rest, token[0])
		if err != nil {
			return token
		}
		text.WriteRune(char)
		rest = tail
	}
	return text.String()
}

// quote returns text as a JSON string.
func quote(text string) string { return string(wire.AppendString(nil, text)) }
