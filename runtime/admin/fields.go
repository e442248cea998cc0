package admin

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// fields are the members of a request's body, all of which the route takes.
type fields map[string]wire.Raw

// readFields parses a request's body, and refuses a field that is not allowed.
func readFields(request *routedRequest, allowed []string) (fields, error) {
	if len(request.Body) > maxBodyBytes {
		tooLarge := invalidBody()
		tooLarge.Reason = fault.TooLarge
		return nil, tooLarge
	}
	var given fields
	if wire.Unmarshal(wire.TrimBOM(request.Body), &given) != nil || given == nil {
		return nil, fault.Invalid("The body must be a JSON object. Its fields are %s.", strings.Join(allowed, ", "))
	}
	for _, name := range given.names() {
		if !slices.Contains(allowed, name) {
			return nil, fault.Invalid("%.60q cannot be set here. The fields are %s.", name, strings.Join(allowed, ", "))
		}
	}
	return given, nil
}

func (f fields) names() []string { return slices.Sorted(maps.Keys(f)) }

// mergeInto sets the fields of a record. An object is merged, and null clears.
func (f fields) mergeInto(record any) error {
	body, err := wire.Marshal(f)
	if err != nil {
		return err
	}
	err = json.Unmarshal(body, record, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return fault.Invalid("The body repeats a field.")
	}
	field := strings.Join(slices.Collect(mismatch.JSONPointer.Tokens()), ".")
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		return fault.Invalid("%s: %s", field, explained.Message)
	}
	if errors.Is(err, json.ErrUnknownName) {
		parent, _, _ := strings.Cut(field, ".")
		return fault.Invalid("There is no field %.60q. %s", field, nestedFields[parent])
	}
	return fault.Invalid("%s must be %s.", field, typeDescriptions[mismatch.GoType])
}

// nestedFields says what each object among a record's fields holds.
var nestedFields = map[string]string{
	"limits":  "The limits are sessions, calls_per_minute and storage_bytes.",
	"monitor": "A monitor has measure, where, rows, window, above and below.",
}

// forAudit returns the fields as the audit log may hold them. An alert's URL is a secret, and its
// monitor may have been copied from a trace.
func (f fields) forAudit() map[string]wire.Raw {
	shown := maps.Clone(f)
	maps.DeleteFunc(shown, func(name string, _ wire.Raw) bool { return name == "org_id" || name == "project_id" })
	for _, name := range []string{"url", "monitor"} {
		if shown[name] != nil {
			shown[name] = wire.Raw(`"(not shown)"`)
		}
	}
	return shown
}

// expectedField is the field of a PATCH that has the values which the caller last saw.
const expectedField = "expected"

// checkExpected refuses an update if a record's view no longer has the expected values, if there
// are any. An object is compared only in the fields that it gives, and null equals absent.
func checkExpected(expected wire.Raw, view any) error {
	if expected == nil {
		return nil
	} else if expected.Kind() != '{' {
		return fault.Invalid("expected must be an object, with the fields as you last read them.")
	}
	current, err := wire.Marshal(view)
	if err != nil {
		return err
	}
	if field := firstDifference(gjson.ParseBytes(expected), gjson.ParseBytes(current)); field != "" {
		return fault.New(fault.Conflict, "Somebody has changed %.60s in the meantime, so nothing was saved.", field)
	}
	return nil
}

// firstDifference returns the path of the first field of an expected object that differs, or "".
func firstDifference(expected, current gjson.Result) string {
	values := current.Map()
	for name, want := range expected.ForEach {
		if !want.IsObject() && !reflect.DeepEqual(want.Value(), values[name.Str].Value()) {
			return name.Str
		} else if !want.IsObject() {
			continue
		}
		if inner := firstDifference(want, values[name.Str]); inner != "" {
			return name.Str + "." + inner
		}
	}
	return ""
}

// typeDescriptions describes each type that a record's fields have, for error messages.
var typeDescriptions = map[reflect.Type]string{
	reflect.TypeFor[string]():             "a string",
	reflect.TypeFor[bool]():               "true or false",
	reflect.TypeFor[int]():                "a whole number",
	reflect.TypeFor[int64]():              "a whole number",
	reflect.TypeFor[ident.ID]():           "a UUID",
	reflect.TypeFor[[]ident.ID]():         "a list of UUIDs",
	reflect.TypeFor[directory.Access]():   "a string",
	reflect.TypeFor[directory.Role]():     "a string",
	reflect.TypeFor[directory.Event]():    "a string",
	reflect.TypeFor[[]directory.Event]():  "a list of names",
	reflect.TypeFor[float64]():            "a number",
	reflect.TypeFor[directory.Monitor]():  "an object",
	reflect.TypeFor[directory.Limits]():   "an object",
	reflect.TypeFor[directory.Duration](): `a string such as "30d"`,
}
