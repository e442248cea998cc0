package console

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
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
	r.Form = nil // FormValue then makes it again, from PostForm.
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

// changedFields returns the names of the fields whose stored values the form would change. It fails
// with a conflict if someone else has changed one of them since the form was shown.
func (r *pageRequest) changedFields(stored object) (changed []string, err error) {
	var contested []string
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		now := normalized(textsOf(stored[name]))
		if !r.isChanged(name) || slices.Equal(now, normalized(r.PostForm[name])) {
			continue
		}
		changed = append(changed, name)
		if !slices.Equal(now, normalized(r.PostForm[shownPrefix+name])) {
			contested = append(contested, strings.ToLower(labelOf(name)))
		}
	}
	if contested != nil {
		return nil, fault.New(fault.Conflict, "Someone else has changed this since you opened the page: %s. Nothing was saved. "+
			"What you typed is kept, with theirs below it. Save again to replace theirs.", strings.Join(contested, ", "))
	}
	return changed, nil
}

// checkShown returns a conflict if the form says that it showed something other than a stored value.
func (r *pageRequest) checkShown(name string, stored any, message string) error {
	if shown := r.PostForm.Get(shownPrefix + name); shown != "" && shown != textOf(stored) {
		return fault.New(fault.Conflict, "%s", message)
	}
	return nil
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
