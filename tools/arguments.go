package tools

import (
	"cmp"
	"encoding"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

// maxWarnings keeps a reply small when every item of a list has the same mistake.
const maxWarnings = 20

// ValueOr returns *given, or absent if given is nil.
func ValueOr[T any](given *T, absent T) T {
	if given == nil {
		return absent
	}
	return *given
}

// Decode reads JSON as a tool's arguments are read. Errors and warnings name the
// value by path, which is empty for the arguments themselves.
func Decode[T any](path string, data []byte) (value T, warnings []string, err error) {
	warnings, err = decodeInto(specOf(reflect.TypeFor[T]()), path, data, &value, false)
	return value, warnings, err
}

// decodeInto reads JSON by a spec. byPerson says that the caller is known to be a member.
func decodeInto(s *inputSpec, path string, data []byte, into any, byPerson bool) ([]string, error) {
	if len(s.fields) == 0 && (len(data) == 0 || string(data) == "{}") {
		return nil, nil
	}
	given := gjson.ParseBytes(data)
	if isAbsent(given) {
		given = gjson.Parse("{}")
	}
	d := decoder{byPerson: byPerson}
	err := d.value(s, path, given, reflect.ValueOf(into).Elem())
	return d.warnings, err
}

// decoder reads JSON values by their declared type. It is lenient, since models send numbers as
// strings, objects inside strings, and a lone value for a list.
type decoder struct {
	byPerson bool
	warnings []string
}

func (d *decoder) value(s *inputSpec, path string, given gjson.Result, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if (s.kind == "array" || s.kind == "object") && wire.TooDeep(given.Str) {
		return fault.Invalid("%s is nested more than %d levels deep.", cmp.Or(path, "arguments"), wire.MaxDepth)
	}
	switch s.kind {
	case "string":
		return readString(s, path, given, into)
	case "boolean":
		truth, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(textOf(given))))
		if err != nil {
			return errMismatch(path, "true or false", given)
		}
		into.SetBool(truth)
		return nil
	case "integer", "number":
		return readNumber(s, path, given, into)
	case "array":
		return d.list(s, path, parseNestedJSON(given), into)
	case "object":
		given = parseNestedJSON(given)
		if !given.IsObject() {
			return errMismatch(path, "a JSON object", given)
		}
		if s.fields != nil {
			return d.object(s, path, given, into)
		}
	}
	if err := wire.Unmarshal([]byte(given.Raw), into.Addr().Interface()); err != nil {
		return fault.Invalid("%s cannot be read: %v.", path, err)
	}
	return nil
}

func (d *decoder) object(s *inputSpec, path string, given gjson.Result, into reflect.Value) error {
	if path != "" {
		path += "."
	}
	values := make([]gjson.Result, len(s.fields))
	var unknown []string
	for key, value := range given.ForEach {
		if at := slices.IndexFunc(s.fields, func(f *inputSpec) bool { return f.name == key.Str }); at >= 0 {
			values[at] = value
		} else if len(d.warnings) < maxWarnings {
			unknown = append(unknown, fmt.Sprintf("%.80q", key.Str))
			d.warnings = append(d.warnings, fmt.Sprintf("Unknown argument %.80q was ignored.", path+key.Str))
		}
	}
	for at, field := range s.fields {
		value := values[at]
		if isAbsent(value) {
			if field.isRequired(d.byPerson) {
				return errMissing(path+field.name, unknown)
			}
			if field.defaultValue == "" {
				continue
			}
			value = gjson.Result{Type: gjson.String, Str: field.defaultValue}
		}
		if err := d.value(field, path+field.name, value, into.FieldByIndex(field.index)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) list(s *inputSpec, path string, given gjson.Result, into reflect.Value) error {
	into.Set(reflect.MakeSlice(into.Type(), 0, 0))
	for item := range itemsOf(given, s.items.enum != nil) {
		at := into.Len()
		into.Grow(1)
		into.SetLen(at + 1)
		if err := d.value(s.items, path+"["+strconv.Itoa(at)+"]", item, into.Index(at)); err != nil {
			return err
		}
	}
	return nil
}

// itemsOf iterates over a list. It takes a lone value as a list of one, and "a,b" as two where
// the items are from an enum. It keeps none: a parsed item is forty times the size of "0,".
func itemsOf(given gjson.Result, fromEnum bool) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		switch {
		case given.IsArray():
			given.ForEach(func(_, item gjson.Result) bool { return yield(item) })
		case given.Type == gjson.String && fromEnum:
			for option := range strings.SplitSeq(given.Str, ",") {
				if !yield(gjson.Result{Type: gjson.String, Str: option}) {
					return
				}
			}
		case given.Type != gjson.Null:
			yield(given)
		}
	}
}

func readString(s *inputSpec, path string, given gjson.Result, into reflect.Value) error {
	text := textOf(given)
	if parser, ok := reflect.TypeAssert[encoding.TextUnmarshaler](into.Addr()); ok {
		if err := parser.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
			return fault.Invalid("%s: %.200v.", path, err)
		}
		return nil
	}
	if s.enum != nil {
		at := slices.IndexFunc(s.enum, func(option string) bool { return strings.EqualFold(option, strings.TrimSpace(text)) })
		if at < 0 {
			return errMismatch(path, "one of "+strings.Join(s.enum, ", "), given)
		}
		text = s.enum[at]
	}
	if s.maxLen > 0 && utf8.RuneCountInString(text) > s.maxLen {
		return fault.Invalid("%s is longer than the limit of %d characters.", path, s.maxLen)
	}
	into.SetString(text)
	return nil
}

func readNumber(s *inputSpec, path string, given gjson.Result, into reflect.Value) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(textOf(given)), 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return errMismatch(path, "a number", given)
	case s.kind == "integer" && number != math.Trunc(number):
		return errMismatch(path, "a whole number", given)
	case s.min != nil && number < *s.min:
		return errMismatch(path, fmt.Sprintf("at least %v", *s.min), given)
	case s.max != nil:
		number = min(number, *s.max)
	}
	if s.kind == "number" {
		into.SetFloat(number)
		return nil
	}
	const bound = 1 << 53 // Past any real count, and safe to add to.
	into.SetInt(int64(max(-bound, min(number, bound))))
	return nil
}

// isAbsent reports whether a value counts as not given: null, "" or an empty list.
func isAbsent(given gjson.Result) bool {
	switch given.Type {
	case gjson.Null:
		return true
	case gjson.String:
		return given.Str == ""
	default:
		return given.IsArray() && strings.HasPrefix(strings.TrimSpace(given.Raw[1:]), "]")
	}
}

// textOf gives a string's contents, or any other value as it was written.
func textOf(given gjson.Result) string {
	if given.Type == gjson.String {
		return given.Str
	}
	return given.Raw
}

// parseNestedJSON returns the object or list that was sent inside a string, and any other value
// as it is.
func parseNestedJSON(given gjson.Result) gjson.Result {
	if given.Type != gjson.String {
		return given
	}
	if inner := gjson.Parse(given.Str); inner.Type == gjson.JSON && wire.Valid([]byte(given.Str)) {
		return inner
	}
	return given
}

func errMismatch(path, wanted string, given gjson.Result) error {
	return fault.Invalid("%s must be %s, not %.80q.", cmp.Or(path, "arguments"), wanted, textOf(given))
}

func errMissing(path string, unknown []string) error {
	if len(unknown) > 0 {
		return fault.Invalid("%s is required. These arguments are not known: %s.", path, strings.Join(unknown, ", "))
	}
	return fault.Invalid("%s is required.", path)
}
