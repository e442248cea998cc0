package console

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// object is a JSON object: a tool's arguments or result, or an admin record.
type object = map[string]any

// decodeJSON returns JSON as objects, lists, strings, booleans and float64. An integer that a
// float64 would round stays a wire.Raw, and so keeps its digits.
func decodeJSON(value gjson.Result) any {
	switch {
	case value.IsObject():
		members := object{}
		for name, member := range value.ForEach {
			members[name.Str] = decodeJSON(member)
		}
		return members
	case value.IsArray():
		items := []any{}
		for _, item := range value.ForEach {
			items = append(items, decodeJSON(item))
		}
		return items
	case value.Type == gjson.Number && math.Abs(value.Num) >= 1<<53 && !strings.ContainsAny(value.Raw, ".eE"):
		return wire.Raw(value.Raw)
	}
	return value.Value()
}

// field returns the value at a path of keys in decoded JSON, or the zero T if it is missing or
// of another type.
func field[T any](value any, path ...string) T {
	for _, key := range path {
		inner, _ := value.(object)
		value = inner[key]
	}
	found, _ := value.(T)
	return found
}

// rowsOf returns the rows of a result of aggregate.
func rowsOf(result any) (rows [][]any) {
	for _, row := range field[[]any](result, "rows") {
		rows = append(rows, field[[]any](row))
	}
	return rows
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
