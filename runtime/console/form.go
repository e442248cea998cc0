package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// These fields are in forms beside those that a user fills in.
const (
	// formField names the form, and idField the record that it is about.
	formField = "form"
	idField   = "id"
	// nonceField is new each time that a form is shown, so that sending it twice creates one record.
	nonceField = "nonce"
	// shownPrefix starts the name of a field that has what another one showed at first. A form's
	// changes are the differences between the two.
	shownPrefix = "shown."
)

// submit applies the form that was posted. If that fails, it shows the page again with the error.
func (r *pageRequest) submit(page route) error {
	if err := r.ParseForm(); err != nil {
		return fault.Invalid("The form could not be read.")
	}
	for _, values := range r.PostForm {
		for n := range values {
			values[n] = strings.ReplaceAll(values[n], "\r\n", "\n")
		}
	}
	apply := page.forms[r.PostForm.Get(formField)]
	if apply == nil {
		return fault.NotFoundf("This page has no such form.")
	}
	err := apply(r)
	if err == nil || errors.Is(err, errSignedOut) {
		return err
	}
	r.showError(err)
	return page.show(r)
}

// notice is the result of a form, which the next page shows once.
type notice struct {
	Text   string
	Failed bool
	// Secret is one that has just been made, and Record is what it belongs to.
	Secret string
	Record object
	// Path is that of the page that shows it.
	Path string
}

// done ends a form with a redirect to its own page, so that reloading does not send it again.
func (r *pageRequest) done(n notice) error { return r.doneAt(r.URL.EscapedPath(), n) }

// doneAt ends a form with a redirect to a page that shows the notice.
func (r *pageRequest) doneAt(path string, n notice) error {
	n.Path, _, _ = strings.Cut(path, "?")
	if err := r.setCookie(noticeCookie, n); err != nil {
		return err
	}
	return r.redirect(path)
}

// takeNotice reads the notice that a form left for this page, if any, and clears it.
func (r *pageRequest) takeNotice() {
	var left notice
	if r.Method == http.MethodGet && r.SignedIn && r.readCookie(noticeCookie, &left) && left.Path == r.URL.EscapedPath() {
		r.Notice = left
		r.clearCookie(noticeCookie)
	}
}

// isChanged reports whether the user changed a field of the form that was posted.
func (r *pageRequest) isChanged(name string) bool {
	return !slices.Equal(normalized(r.PostForm[name]), normalized(r.PostForm[shownPrefix+name]))
}

// normalized returns a field's values without what a browser may alter: their order, their line
// endings and the space around them.
func normalized(values []string) (kept []string) {
	for _, value := range values {
		if text := strings.TrimSpace(strings.ReplaceAll(value, "\r", "")); text != "" {
			kept = append(kept, text)
		}
	}
	slices.Sort(kept)
	return kept
}

// formView is one of a page's forms, for its template.
type formView struct {
	r *pageRequest
	// Name and ID say which form it is, and Nonce is new for each view.
	Name, ID, Nonce string
	// Refused means that this form was posted, and is shown again.
	Refused bool
}

// FormNamed returns a form of the page. id is that of the record which it edits, or nil for a new one.
func (r *pageRequest) FormNamed(name string, id any) formView {
	f := formView{r: r, Name: name, ID: field[string](id), Nonce: ident.New(ident.RandomSlot(ident.AllShards())).String()}
	f.Refused = r.Method == http.MethodPost && r.PostForm.Get(formField) == f.Name && r.PostForm.Get(idField) == f.ID
	if f.Refused && r.status >= http.StatusInternalServerError { // It may have been applied.
		f.Nonce = cmp.Or(r.PostForm.Get(nonceField), f.Nonce)
	}
	return f
}

// fieldView is one field of a form, for the templates in forms.html.
type fieldView struct {
	Name, Label, Hint string
	// Values are what it shows, and Shown what a change is measured against.
	Values, Shown []string
	Required      bool
	// Options are the choices of a list, or the suggestions for a text.
	Options []option
}

type option struct{ Value, Label string }

// Field returns a field that shows a stored value, which may be a list. If the form was refused,
// a field that the user changed keeps what they typed. After a conflict that counts as a change
// to the present value, so saving again is a decision to replace it.
func (f formView) Field(name, label string, stored any) fieldView {
	v := fieldView{Name: name, Label: label, Values: textsOf(stored), Shown: textsOf(stored)}
	if f.Refused && f.r.isChanged(name) {
		v.Values = f.r.PostForm[name]
		if f.r.status != http.StatusConflict {
			v.Shown = f.r.PostForm[shownPrefix+name]
		}
	}
	return v
}

// Query returns a field of a form that is sent by GET.
func (r *pageRequest) Query(name, label string) fieldView {
	return fieldView{Name: name, Label: label, Values: r.URL.Query()[name]}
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

// textsOf returns a JSON value as the values of a field.
func textsOf(value any) (texts []string) {
	items, isList := value.([]any)
	if !isList {
		return []string{textOf(value)}
	}
	for _, item := range items {
		texts = append(texts, textOf(item))
	}
	return texts
}

// textOf returns a JSON value as a user would type it.
func textOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	encoded, _ := wire.Marshal(value) // It was read from JSON.
	return string(encoded)
}
