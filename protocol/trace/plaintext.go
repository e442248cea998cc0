package trace

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// textKeys lists the keys under which applications and frameworks put a role's text, best first.
var textKeys = map[string][]string{
	RoleUser: strings.Fields(`user_message userMessage user_input userInput user_prompt user_query new_message question query
		input message prompt task text content input_text inputs kwargs args body request`),
	RoleAssistant: strings.Fields(`final_answer final_output finalOutput answer reply response output result completion
		output_text text content message raw outputs`),
}

// structuredStart matches the start of JSON, of a Python literal, or of a Python object's repr.
// The start decides, because senders cut long values short.
var structuredStart = regexp.MustCompile(`^\s*(\{\s*["'}]|\[\s*[\[{"'\]]|null$|None$|([A-Z]\w*\()?[a-z_]+=(['"\[{]|None\b))`)

// isStructured reports whether a text is serialized data, and not something that a person would read.
func isStructured(text string) bool {
	start := text[:min(len(text), 128)]
	return mayBeStructured(start) && structuredStart.MatchString(start)
}

// mayBeStructured reports false for most prose, and never for a text that structuredStart matches.
func mayBeStructured(text string) bool {
	return strings.ContainsAny(text, "{[=") || strings.HasSuffix(text, "null") || strings.HasSuffix(text, "None")
}

// unwrap returns the text of a role that a span's input or output holds. Plain text is returned as it is.
// Structured data that holds no such text gives "".
func unwrap(text, role string) string { return unwrapText(text, role, 0) }

// unwrapFields returns the answer within a model's structured output, or "" if there is none.
func unwrapFields(text string) string {
	if !isStructured(text) {
		return ""
	}
	return textUnderKey(parseStructured(text), RoleAssistant, 0)
}

func unwrapText(text, role string, depth int) string {
	text = strings.TrimSpace(text)
	switch {
	case depth > maxChatDepth:
		return ""
	case isStructured(text):
		return unwrapValue(parseStructured(text), role, depth)
	case strings.HasPrefix(text, `"`) && gjson.Valid(text):
		return unwrapText(gjson.Parse(text).Str, role, depth+1)
	}
	return text
}

func unwrapValue(node gjson.Result, role string, depth int) string {
	if node.Type == gjson.String {
		return unwrapText(node.Str, role, depth+1)
	}
	if node.Type != gjson.JSON || depth > maxChatDepth {
		return ""
	}
	messages := parseChat(node.Raw, role)
	if content := parseContent(node.Raw, role); messages == nil && content.Text != node.Raw {
		messages = []Message{content}
	}
	switch {
	case messages != nil && role == RoleUser:
		return lastUserText(messages)
	case messages != nil:
		return lastAnswer(messages)
	case node.IsArray() && node.Get("#").Int() == 1:
		return unwrapValue(node.Get("0"), role, depth+1)
	}
	return textUnderKey(node, role, depth)
}

// textUnderKey returns the text under the best of an object's textKeys that has any.
func textUnderKey(object gjson.Result, role string, depth int) string {
	if !object.IsObject() {
		return ""
	}
	members := object.Map()
	for _, key := range textKeys[role] {
		if text := unwrapValue(members[key], role, depth+1); text != "" {
			return text
		}
	}
	return ""
}

// stringsIn returns the set of strings in structured data, or nil for other text.
func stringsIn(text string) map[string]bool {
	if !isStructured(text) {
		return nil
	}
	found := map[string]bool{}
	var walk func(node gjson.Result, depth int)
	walk = func(node gjson.Result, depth int) {
		if value := strings.TrimSpace(node.Str); value != "" {
			found[value] = true
		} else if node.Type == gjson.JSON && depth < maxChatDepth {
			for _, member := range node.ForEach {
				walk(member, depth+1)
			}
		}
	}
	walk(parseStructured(text), 0)
	return found
}

// parseStructured parses JSON, or a Python dict or list. An object's repr gives no value.
func parseStructured(text string) gjson.Result {
	text = strings.TrimSpace(text)
	if text[0] != '{' && text[0] != '[' {
		return gjson.Result{}
	}
	if quote := strings.IndexAny(text, `'"`); quote >= 0 && text[quote] == '\'' {
		text = requotePython(text)
	}
	return gjson.Parse(text)
}

var pythonConstants = strings.NewReplacer("None", "null", "True", "true", "False", "false")

// requotePython rewrites the strings and constants of a Python literal as JSON's.
func requotePython(text string) string {
	var out []byte
	for {
		start := strings.IndexAny(text, `'"`)
		if start < 0 {
			return string(out) + pythonConstants.Replace(text)
		}
		out = append(out, pythonConstants.Replace(text[:start])...)
		quote := text[start]
		var value []byte
		for text = text[start+1:]; text != "" && text[0] != quote; {
			r, _, rest, err := strconv.UnquoteChar(text, quote)
			if err != nil {
				r, rest = rune(text[0]), text[1:]
			}
			value, text = utf8.AppendRune(value, r), rest
		}
		out, text = wire.AppendString(out, string(value)), strings.TrimPrefix(text, string(quote))
	}
}
