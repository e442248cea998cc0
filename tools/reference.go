package tools

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// Reference returns the tool's section of the reference page, in Markdown.
func (t *Tool) Reference() string {
	var page strings.Builder
	fmt.Fprintf(&page, "## %s\n\n%s\n\n%s\n", t.Name, t.Description, t.accessNote())
	if len(t.input.fields) > 0 {
		page.WriteString("\n| Input | Type | Default | Meaning |\n|---|---|---|---|\n")
		t.input.writeRows(&page, "")
	}
	var keys []string
	for _, field := range reflect.VisibleFields(t.output) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			keys = append(keys, name)
		}
	}
	fmt.Fprintf(&page, "\nResult: %s.\n", codeList(keys))
	return page.String()
}

// accessNote returns the sentences of the reference page that give the tool's effect and who may
// call it.
func (t *Tool) accessNote() string {
	text := [...]string{Reads: "Read-only.", Adds: "Writes.", Sets: "Writes; safe to repeat.", Destroys: "Replaces or removes data."}[t.Effect]
	switch t.Set {
	case Incidents, Extras:
		text += " Project keys have it with `--tools all`."
	case Queries:
		text += " `--tools hosted` leaves it out."
	}
	switch {
	case t.Open:
		text += " Service accounts need no scope."
	case t.Scopes != 0:
		scopes, _ := wire.Marshal(t.Scopes) // A set of known names always encodes.
		text += " Service accounts need `" + string(scopes) + "`."
	}
	return text
}

func (s *inputSpec) writeRows(page *strings.Builder, prefix string) {
	for _, field := range s.fields {
		value, kind, name := field, field.kind, prefix+field.name
		if field.items != nil {
			value, kind = field.items, "list of "+field.items.kind
		}
		fallback := ""
		if field.isRequired(false) {
			fallback = "required"
		} else if field.defaultValue != "" {
			fallback = "`" + field.defaultValue + "`"
		}
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", name, kind, fallback, strings.TrimSpace(field.doc+value.limits()))
		value.writeRows(page, name+".")
	}
}

func (s *inputSpec) limits() (text string) {
	if s.enum != nil {
		text += " One of " + codeList(s.enum) + "."
	}
	if s.max != nil {
		text += fmt.Sprintf(" At most %.0f.", *s.max)
	}
	if s.maxLen > 0 {
		text += fmt.Sprintf(" At most %d characters.", s.maxLen)
	}
	return text
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
