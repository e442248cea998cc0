package field

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

// maxArgumentNesting bounds the objects and arrays that a path is followed through, and so the
// passes over the text.
const maxArgumentNesting = 32

// pathSpellings rewrites the brackets of JSONPath and jq, and gjson's "#", as a plain dotted path.
var pathSpellings = strings.NewReplacer("[*]", "", "[]", "", ".#.", ".", ".*.", ".", "[", ".", "]", "")

// argument returns the field that reads a dotted path in the JSON arguments of a tool call. A
// number in the path picks an element of an array. Any other step is taken in every element.
func argument(path string) *Field {
	if plain := pathSpellings.Replace(path); plain != "" {
		path = plain
	}
	f := &Field{
		Name: ArgumentPrefix + path, Key: path, Level: column.Spans, Type: Any, omitted: omittedArguments,
		read: func(dst []column.Value, _ *Subject, span *trace.Span) []column.Value {
			return appendArgument(dst, span.Arguments(), path, 0)
		},
	}
	if !isStorablePath(path) {
		f.Storage = InTrace
	}
	return f
}

// appendArgument appends the values at a path below a node. An empty path is the node itself.
func appendArgument(dst []column.Value, node gjson.Result, path string, nesting int) []column.Value {
	switch {
	case nesting > maxArgumentNesting:
	case node.IsArray():
		step, rest, _ := strings.Cut(path, ".")
		if isIndex(step) {
			return appendArgument(dst, node.Get(step), rest, nesting+1)
		}
		for _, item := range node.ForEach {
			dst = appendArgument(dst, item, path, nesting+1)
		}
	case path == "":
		if value := jsonValue(node); value.Kind != column.Null {
			dst = append(dst, value)
		}
	case node.IsObject():
		for key, member := range node.ForEach { // A key may itself have dots.
			if rest, ok := strings.CutPrefix(path, key.Str); ok && key.Str != "" && (rest == "" || len(rest) > 1 && rest[0] == '.') {
				dst = appendArgument(dst, member, strings.TrimPrefix(rest, "."), nesting+1)
			}
		}
	}
	return dst
}

func isIndex(step string) bool { return step != "" && strings.Trim(step, "0123456789") == "" }

// jsonValue converts a JSON scalar. An object becomes its text, and so does an integer that a
// float cannot hold exactly.
func jsonValue(node gjson.Result) column.Value {
	switch node.Type {
	case gjson.Null:
		return column.Value{}
	case gjson.String:
		return column.OfText(node.Str)
	case gjson.True, gjson.False:
		return column.OfBool(node.Bool())
	case gjson.Number:
		if strings.ContainsAny(node.Raw, ".eE") {
			return column.OfNumber(node.Num)
		}
		if integer, err := strconv.ParseInt(node.Raw, 10, 64); err == nil {
			return column.OfInteger(integer)
		}
	}
	return column.OfText(node.Raw)
}
