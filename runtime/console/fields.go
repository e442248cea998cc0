package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fieldView is one field of a form, for the templates in forms.html.
type fieldView struct {
	Name, Label, Hint string
	// Values are what it shows, and Shown what a change is measured against.
	Values, Shown []string
	Required      bool
	// Options are the choices of a list, or the suggestions for a text.
	Options []option
	// Type is that of its input, if it is not text. Suggests names a list for console.js to fetch.
	Type, Suggests string
	// Theirs is what someone else has stored meanwhile, after a conflict.
	Theirs string
}

type option struct{ Value, Label string }

// Field returns a field that shows a stored value, which may be a list. If the form was refused,
// a field that the user changed keeps what they typed. After a conflict that counts as a change
// to the present value, so saving again is a decision to replace it.
func (f formView) Field(name, label string, stored any) fieldView {
	v := fieldView{Name: name, Label: label, Values: textsOf(stored), Shown: textsOf(stored)}
	if f.Refused && f.r.isChanged(name) {
		v.Values = f.r.PostForm[name]
		if shown := f.r.PostForm[shownPrefix+name]; f.r.status != http.StatusConflict {
			v.Shown = shown
		} else if !slices.Equal(normalized(shown), normalized(v.Shown)) {
			v.Theirs = cmp.Or(strings.Join(v.Shown, ", "), "(nothing)")
		}
	}
	return v
}

// Query returns a field of a form that is sent by GET.
func (r *pageRequest) Query(name, label string) fieldView {
	return fieldView{Name: name, Label: label, Values: []string{r.Param(name)}}
}

// Value returns the field's text.
func (v fieldView) Value() string { return strings.Join(v.Values, ",") }

// Has reports whether an option is chosen.
func (v fieldView) Has(value string) bool { return slices.Contains(v.Values, value) }

// Need returns the field as one that must be filled in.
func (v fieldView) Need() fieldView {
	v.Required = true
	return v
}

// Like returns the field with an example of what to type.
func (v fieldView) Like(hint string) fieldView {
	v.Hint = hint
	return v
}

// Suggesting returns the field with suggestions from the project's traces: "fields", "groups",
// "measures", or "values:" and the name of a field.
func (v fieldView) Suggesting(list string) fieldView {
	v.Suggests = list
	return v
}

// IsMultiline reports whether the field has a line break, which an input would drop.
func (v fieldView) IsMultiline() bool { return strings.Contains(v.Value(), "\n") }

// Conditions returns the field's text, which is JSON, as a list of conditions.
func (v fieldView) Conditions() []any { return field[[]any](decodeJSON(gjson.Parse(v.Value()))) }

// AmongAll is Among for a list of options.
func (v fieldView) AmongAll(options []string) fieldView { return v.Among(options...) }

// Among returns the field with more options. Each is a value, or a value and a label with | between them.
func (v fieldView) Among(options ...string) fieldView {
	for _, text := range options {
		value, label, _ := strings.Cut(text, "|")
		v.Options = append(slices.Clip(v.Options), option{value, cmp.Or(label, value)})
	}
	return v
}

// From returns the field with an option for each of some objects, made from two of its keys.
func (v fieldView) From(items any, valueKey, labelKey string) fieldView {
	for _, item := range field[[]any](items) {
		v.Options = append(slices.Clip(v.Options), option{textOf(field[any](item, valueKey)), textOf(field[any](item, labelKey))})
	}
	return v
}

// Choices returns the options, and any chosen value that is not among them, so that none is dropped.
func (v fieldView) Choices() []option {
	choices := slices.Clip(v.Options)
	for _, value := range v.Values {
		if value != "" && !slices.ContainsFunc(choices, func(o option) bool { return o.Value == value }) {
			choices = append(choices, option{value, value})
		}
	}
	return choices
}
