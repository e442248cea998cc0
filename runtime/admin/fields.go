package admin

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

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
		return fault.Invalid("There is no field %.60q. The limits are sessions, calls_per_minute and storage_bytes.", field)
	}
	return fault.Invalid("%s must be %s.", field, typeDescriptions[mismatch.GoType])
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
	reflect.TypeFor[directory.Limits]():   "an object",
	reflect.TypeFor[directory.Duration](): `a string such as "30d"`,
}
