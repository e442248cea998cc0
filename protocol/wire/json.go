// Package wire holds the conventions for JSON, text and time that every request, reply
// and stored record shares. It imports nothing of the project.
package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Raw is JSON text that is passed through as it is.
type Raw = jsontext.Value

var options = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
)

// Marshal writes compact JSON. Invalid UTF-8 becomes U+FFFD, a nil slice is []
// and a nil map is {}.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, options) }

// Unmarshal reads JSON, matching names exactly and skipping unknown ones.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into, options) }

// AppendString appends text as a JSON string, replacing invalid UTF-8.
func AppendString[Text ~string | ~[]byte](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // The only error reports the replacement.
	return dst
}

// TextOf returns a JSON string's contents, null as "", and any other value as compact JSON.
func TextOf(value gjson.Result) string {
	switch value.Type {
	case gjson.String, gjson.Null:
		return value.Str
	case gjson.JSON:
		return value.Get("@ugly").Raw
	}
	return value.Raw
}
