package trace

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxParsedDepth is the nesting below which parsed JSON is kept as its text.
const maxParsedDepth = 8

// ParseAttrs converts a JSON object to attributes, keeping its order and every digit of
// its numbers. It returns nil for anything but an object.
func ParseAttrs(object []byte) Attrs {
	if parsed := gjson.ParseBytes(object); parsed.IsObject() {
		return parseValue(parsed, 0).Items()
	}
	return nil
}

// parseValue converts JSON to a Value. An object or an array at maxParsedDepth is kept
// as its text.
func parseValue(parsed gjson.Result, depth int) Value {
	switch {
	case parsed.Type == gjson.Null:
		return Value{}
	case parsed.Type == gjson.String:
		return String(parsed.Str)
	case parsed.IsBool():
		return Bool(parsed.Bool())
	case parsed.Type == gjson.Number:
		if n, err := strconv.ParseInt(parsed.Raw, 10, 64); err == nil {
			return Int(n)
		}
		if strings.ContainsAny(parsed.Raw, ".eE") && !math.IsInf(parsed.Num, 0) {
			return Float(parsed.Num)
		}
	case depth < maxParsedDepth:
		var items Attrs
		for key, item := range parsed.ForEach {
			items = append(items, Attr{key.Str, parseValue(item, depth+1)})
		}
		if parsed.IsArray() {
			return List(items)
		}
		return Map(items)
	}
	return String(parsed.Raw)
}

// maxDictSize is the longest text that DictAsJSON converts.
const maxDictSize = 4096

var pythonToJSON = strings.NewReplacer("'", `"`, ": None", ": null", ": True", ": true", ": False", ": false")

// DictAsJSON converts a short dict as Python prints it, which is how LiteLLM and
// LangSmith send some token counts. Any other text is returned as it is.
func DictAsJSON(text string) string {
	if strings.HasPrefix(text, "{'") && len(text) <= maxDictSize {
		return pythonToJSON.Replace(text)
	}
	return text
}
