package tools

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/callboard/callboard/protocol/wire"
)

// inputSpec describes what one input accepts. Both the schema and the decoder are read from
// it, so they cannot disagree. A struct field declares it with tags:
//
//	json     the name
//	doc      the description
//	required "true", "of keys" if a known person may leave it out, or else anyone may
//	default  the value of an absent input
//	enum     the allowed strings, comma-separated; of the items, for a list
//	min      the least number, below which the call is refused
//	max      the greatest number, to which a larger one is lowered
//	maxlen   the most characters in a string
//
// A pointer field tells an absent input from a zero one.
type inputSpec struct {
	kind         string // A JSON Schema type, or "" for any value.
	name         string
	doc          string
	required     string
	defaultValue string
	enum         []string
	min, max     *float64
	maxLen       int

	index  []int        // Where the field is in its struct.
	items  *inputSpec   // Of a list.
	fields []*inputSpec // Of a struct, and nil for a free-form object.
}

var (
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
	rawJSON         = reflect.TypeFor[wire.Raw]()
)

// specOf returns the spec of a Go type, and panics if the type cannot be an input.
func specOf(t reflect.Type) *inputSpec {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return specOf(t.Elem())
	case kind == reflect.String, reflect.PointerTo(t).Implements(textUnmarshaler):
		return &inputSpec{kind: "string"}
	case kind == reflect.Bool:
		return &inputSpec{kind: "boolean"}
	case kind == reflect.Int, kind == reflect.Int64:
		return &inputSpec{kind: "integer"}
	case kind == reflect.Float64:
		return &inputSpec{kind: "number"}
	case kind == reflect.Interface:
		return &inputSpec{}
	case kind == reflect.Map, t == rawJSON:
		return &inputSpec{kind: "object"}
	case kind == reflect.Slice:
		return &inputSpec{kind: "array", items: specOf(t.Elem())}
	case kind == reflect.Struct:
		object := &inputSpec{kind: "object", fields: []*inputSpec{}}
		for _, field := range reflect.VisibleFields(t) {
			if field.IsExported() && !field.Anonymous {
				object.fields = append(object.fields, fieldSpec(field))
			}
		}
		return object
	}
	panic(fmt.Sprintf("tools: %s cannot be an input", t))
}

// fieldSpec returns the spec of a struct field, with its tags applied.
func fieldSpec(field reflect.StructField) *inputSpec {
	s, tag := specOf(field.Type), field.Tag
	s.name, _, _ = strings.Cut(tag.Get("json"), ",")
	s.index, s.doc, s.defaultValue = field.Index, tag.Get("doc"), tag.Get("default")
	s.required = tag.Get("required")
	value := s
	if s.items != nil {
		value = s.items
	}
	if enum := tag.Get("enum"); enum != "" {
		value.enum = strings.Split(enum, ",")
	}
	value.min, value.max = numberTag(tag, "min"), numberTag(tag, "max")
	if maxLen := numberTag(tag, "maxlen"); maxLen != nil {
		value.maxLen = int(*maxLen)
	}
	return s
}

func numberTag(tag reflect.StructTag, key string) *float64 {
	text, ok := tag.Lookup(key)
	if !ok {
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(fmt.Sprintf("tools: tag %s: %v", tag, err))
	}
	return &number
}

// SchemaOf returns the JSON Schema of a type that Decode can read.
func SchemaOf[T any]() *jsonschema.Schema { return specOf(reflect.TypeFor[T]()).schema(false) }

// requiredOfKeys is the required tag of an input that says who the caller is.
const requiredOfKeys = "of keys"

// isRequired reports whether a caller, who may be known to be a member, must give the input.
func (s *inputSpec) isRequired(byPerson bool) bool {
	return s.required == "true" || s.required == requiredOfKeys && !byPerson
}

// schema returns the spec as JSON Schema, in the subset that the strictest clients accept.
func (s *inputSpec) schema(forPerson bool) *jsonschema.Schema {
	out := &jsonschema.Schema{Type: s.kind, Description: s.doc, Minimum: s.min, Maximum: s.max}
	for _, option := range s.enum {
		out.Enum = append(out.Enum, option)
	}
	switch {
	case s.defaultValue != "" && s.kind == "string":
		out.Default = wire.AppendString(nil, s.defaultValue)
	case s.defaultValue != "":
		out.Default = []byte(s.defaultValue)
	}
	if s.maxLen > 0 {
		out.MaxLength = &s.maxLen
	}
	if s.items != nil {
		out.Items = s.items.schema(forPerson)
	}
	if s.fields != nil {
		out.Properties = map[string]*jsonschema.Schema{}
	}
	for _, field := range s.fields {
		out.Properties[field.name] = field.schema(forPerson)
		out.PropertyOrder = append(out.PropertyOrder, field.name)
		if field.isRequired(forPerson) {
			out.Required = append(out.Required, field.name)
		}
	}
	return out
}
