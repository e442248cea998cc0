package console

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/admin"
)

// administer calls the admin API as the user.
func (r *pageRequest) administer(method, path string, fields object) (result object, err error) {
	request := admin.Request{Method: method, Bearer: r.bearer()}
	request.Path, request.Query, _ = strings.Cut("/admin/"+path, "?")
	if method == http.MethodPost {
		request.IdempotencyKey, _ = ident.Parse(r.PostForm.Get(nonceField)) // Without one, each is new.
	}
	request.Body, err = wire.Marshal(fields)
	if err != nil {
		return nil, err
	}
	err = r.Admin.Do(r.Context(), request).Decode(&result)
	if hasStatus(err, http.StatusUnauthorized) {
		return nil, errSignedOut
	}
	return result, err
}

// loadRecords reads some paths of the admin API into Data, by name.
func (r *pageRequest) loadRecords(paths map[string]string) (err error) {
	for name, path := range paths {
		if r.Data[name], err = r.administer(http.MethodGet, path, nil); err != nil {
			return err
		}
	}
	return nil
}

// recordPath returns the admin API's path of a record. What is not an id names nothing.
func recordPath(collection, id string) string {
	parsed, _ := ident.Parse(id)
	return collection + "/" + parsed.String()
}

// deleteRecord deletes the record that the form names.
func (r *pageRequest) deleteRecord(collection string) error {
	_, err := r.administer(http.MethodDelete, recordPath(collection, r.PostForm.Get(idField)), nil)
	if hasStatus(err, http.StatusNotFound) {
		return fault.NotFoundf("That has been deleted already, or is not yours to delete.")
	}
	return err
}

// recordForm is a form that creates, edits or deletes a record of the admin API.
type recordForm struct {
	collection, noun string
	// fields has the converter of each field. A dot in a name stands for a nested object.
	fields map[string]converter
	// afterDelete is the page to go to once a record is deleted, if the form's own goes with it.
	afterDelete func(*pageRequest) string
	// confirmsName makes a deletion need the record's name to be typed.
	confirmsName bool
}

// converter turns the values of a form's field into the JSON of a record's.
type converter func(values []string) (any, error)

// save applies the form. An edit sends only the fields that the user changed, each with the value
// that they saw, so it never undoes what someone else has done meanwhile.
func (f recordForm) save(r *pageRequest) error {
	id := r.PostForm.Get(idField)
	if r.PostForm.Get("action") == "delete" {
		return f.delete(r, id)
	}
	given, expected := object{}, object{}
	for name, parse := range f.fields {
		if id != "" && !r.isChanged(name) || id == "" && !r.PostForm.Has(name) && !r.PostForm.Has(shownPrefix+name) {
			continue
		}
		value, err := parse(normalized(r.PostForm[name]))
		if err != nil {
			return fault.Invalid("%s %v.", name, err)
		}
		if id != "" || value != nil {
			setField(given, name, value)
		}
		if shown, err := parse(r.PostForm[shownPrefix+name]); err == nil && name != "url" { // That is never shown.
			setField(expected, name, shown)
		}
	}
	if id == "" {
		return f.create(r, given)
	}
	if len(given) > 0 {
		given["expected"] = expected
		if _, err := r.administer(http.MethodPatch, recordPath(f.collection, id), given); err != nil {
			return err
		}
	}
	return r.done(notice{Text: "The " + f.noun + " is saved."})
}

func (f recordForm) create(r *pageRequest, given object) error {
	if r.Base != "" {
		given["project_id"] = r.project
	} else {
		given["org_id"] = r.PathValue("org")
	}
	made, err := r.administer(http.MethodPost, f.collection, given)
	if err != nil {
		return err
	}
	n := notice{Text: "The " + f.noun + " is created.", Record: object{"access": made["access"]}}
	if made["format"] != directory.Slack { // Slack checks no signature.
		n.Secret = cmp.Or(field[string](made, "key"), field[string](made, "token"), field[string](made, "secret"))
	}
	return r.done(n)
}

func (f recordForm) delete(r *pageRequest, id string) error {
	if f.confirmsName {
		record, err := r.administer(http.MethodGet, recordPath(f.collection, id), nil)
		if err != nil {
			return err
		}
		if strings.TrimSpace(r.PostForm.Get("confirm")) != record["name"] {
			return fault.Invalid("Nothing was deleted. To delete the %s, type its name exactly.", f.noun)
		}
	}
	if err := r.deleteRecord(f.collection); err != nil {
		return err
	}
	next := r.URL.EscapedPath()
	if f.afterDelete != nil {
		next = f.afterDelete(r)
	}
	return r.doneAt(next, notice{Text: "The " + f.noun + " is deleted."})
}

// setField sets a field of an object, or of an object in it if the name has a dot.
func setField(fields object, name string, value any) {
	if outer, inner, nested := strings.Cut(name, "."); nested {
		if fields[outer] == nil {
			fields[outer] = object{}
		}
		fields, name = fields[outer].(object), inner
	}
	fields[name] = value
}

func asText(values []string) (any, error) { return strings.Join(values, ""), nil }

// orNull wraps a converter so that an empty field is null.
func orNull(parse func(text string) (any, error)) converter {
	return func(values []string) (any, error) {
		if text := strings.Join(values, ""); text != "" {
			return parse(text)
		}
		return nil, nil
	}
}

var (
	asOptionalText = orNull(func(text string) (any, error) { return text, nil })
	asWholeNumber  = orNull(func(text string) (any, error) {
		number, err := strconv.ParseInt(strings.ReplaceAll(text, ",", ""), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("must be a whole number, not %.40q", text)
		}
		return number, nil
	})
	asNumber = orNull(func(text string) (any, error) {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, fmt.Errorf("must be a number such as 0.05, not %.40q", text)
		}
		return number, nil
	})
	asJSON = orNull(func(text string) (any, error) {
		if !wire.Valid([]byte(text)) {
			return nil, errors.New("must be JSON")
		}
		return wire.Raw(text), nil
	})
)

func asFlag(values []string) (any, error) { return slices.Contains(values, "true"), nil }

func asList(values []string) (any, error) {
	return slices.DeleteFunc(append([]string{}, values...), func(value string) bool { return value == "" }), nil
}

// asProjects reads a choice of projects, in which "all" is null.
func asProjects(values []string) (any, error) {
	if slices.Contains(values, "all") {
		return nil, nil
	}
	return asList(values)
}
