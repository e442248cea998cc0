package convert

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// fields are the members of a JSON object, by name.
type fields map[string]gjson.Result

func fieldsOf(object gjson.Result) fields { return object.Map() }

// has reports whether all the names are present, even if null.
func (f fields) has(names ...string) bool {
	for _, name := range names {
		if !f[name].Exists() {
			return false
		}
	}
	return true
}

// first returns the first of the named values that is not blank.
func (f fields) first(names ...string) gjson.Result {
	for _, name := range names {
		if !isBlank(f[name]) {
			return f[name]
		}
	}
	return gjson.Result{}
}

// text returns the text of the first of the named values that is not blank.
func (f fields) text(names ...string) string { return wire.TextOf(f.first(names...)) }

// isBlank reports whether a value is missing, null or the empty string, which is CSV's null.
func isBlank(value gjson.Result) bool {
	return value.Type == gjson.Null || value.Type == gjson.String && value.Str == ""
}

// members yields the members of an object in order, and nothing for any other value.
func members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
		}
	}
}

func isJSON(text string) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// decoded returns the value that a string spells as JSON or as a Python literal, which
// is how a CSV cell holds a list or an object. Any other value is returned unchanged.
func decoded(value gjson.Result) gjson.Result {
	if value.Type != gjson.String {
		return value
	}
	if isJSON(value.Str) {
		return gjson.Parse(value.Str)
	}
	if text := pythonToJSON(value.Str); isJSON(text) {
		return gjson.Parse(text)
	}
	return value
}
