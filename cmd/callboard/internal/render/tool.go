package render

import (
	"strings"

	"github.com/tidwall/gjson"
)

const proseWidth = 96

// Tool shows an entry of tools/list as a page of help.
func Tool(tool gjson.Result) string {
	lines := wrap(tool.Get("description").Str)
	if arguments := fieldsOf(tool.Get("inputSchema")); len(arguments) > 0 {
		lines = append(append(lines, "", "Arguments:"), hangingIndent(indent, arguments)...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// fieldsOf describes the fields of a JSON Schema's object, or of its list's items.
func fieldsOf(schema gjson.Result) (lines []string) {
	if items := schema.Get("items"); items.Exists() {
		schema = items
	}
	required := map[string]bool{}
	for _, name := range schema.Get("required").Array() {
		required[name.Str] = true
	}
	for name, field := range schema.Get("properties").ForEach {
		facts := []string{Cell(field.Get("type"))}
		if choices := field.Get("enum"); choices.Exists() {
			facts[0] = "one of " + Cell(choices)
		}
		if choices := field.Get("items.enum"); choices.Exists() {
			facts[0] = "a list of " + Cell(choices)
		}
		if required[name.Str] {
			facts = append(facts, "required")
		}
		if preset := field.Get("default"); preset.Exists() {
			facts = append(facts, "default "+Cell(preset))
		}
		lines = append(lines, Safe(name.Str)+" ("+strings.Join(facts, "; ")+")")
		lines = append(lines, hangingIndent(indent, append(wrap(field.Get("description").Str), fieldsOf(field)...))...)
	}
	return lines
}

func wrap(prose string) (lines []string) {
	for word := range strings.FieldsSeq(prose) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < proseWidth {
			lines[last] += " " + Safe(word)
		} else {
			lines = append(lines, Safe(word))
		}
	}
	return lines
}
