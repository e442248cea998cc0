package trace

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// Type is what a Value holds, numbered as the fields of OTLP's AnyValue.
type Type uint8

// The types of value.
const (
	TypeEmpty Type = iota
	TypeString
	TypeBool
	TypeInt
	TypeFloat
	TypeList
	TypeMap
	TypeBytes
)

// Value is an attribute's value. The zero Value is empty. Its readers convert
// between types, because senders disagree on them.
type Value struct {
	text  string
	bits  uint64
	items *Attrs
	typ   Type
}

// String returns a text value.
func String(text string) Value { return Value{typ: TypeString, text: text} }

// Bytes returns a binary value.
func Bytes(data string) Value { return Value{typ: TypeBytes, text: data} }

// Int returns an integer value.
func Int(n int64) Value { return Value{typ: TypeInt, bits: uint64(n)} }

// Float returns a floating-point value.
func Float(f float64) Value { return Value{typ: TypeFloat, bits: math.Float64bits(f)} }

// Bool returns a truth value.
func Bool(b bool) Value {
	if b {
		return Value{typ: TypeBool, bits: 1}
	}
	return Value{typ: TypeBool}
}

// List returns a sequence of the items' values. Their keys are not used.
func List(items Attrs) Value { return Value{typ: TypeList, items: &items} }

// Map returns a value of named members.
func Map(members Attrs) Value { return Value{typ: TypeMap, items: &members} }

// ValueOf converts decoded JSON, an int or a []string. A whole number that a
// float holds exactly becomes an integer. Any other type becomes its text.
func ValueOf(decoded any) Value {
	switch v := decoded.(type) {
	case nil:
		return Value{}
	case string:
		return String(v)
	case bool:
		return Bool(v)
	case int:
		return Int(int64(v))
	case int64:
		return Int(v)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) <= 1<<53 {
			return Int(int64(v))
		}
		return Float(v)
	case []any:
		return listOf(v)
	case []string:
		return listOf(v)
	case map[string]any:
		return Map(AttrsOf(v))
	}
	return String(fmt.Sprint(decoded))
}

func listOf[Item any](list []Item) Value {
	items := make(Attrs, len(list))
	for i, item := range list {
		items[i].Value = ValueOf(item)
	}
	return List(items)
}

// Type says what the value holds.
func (v Value) Type() Type { return v.typ }

// Raw returns the bytes of a text or binary value.
func (v Value) Raw() string { return v.text }

// Items returns a map's members or a list's items.
func (v Value) Items() Attrs {
	if v.items == nil {
		return nil
	}
	return *v.items
}

// Text returns text as it is, an empty value as "", and the rest as in JSON.
func (v Value) Text() string {
	if v.typ <= TypeString {
		return v.text
	}
	plain := v.Any()
	if text, ok := plain.(string); ok {
		return text
	}
	return jsonText(plain)
}

// jsonText encodes a value made of finite numbers, text, lists and objects.
func jsonText(value any) string {
	encoded, _ := wire.Marshal(value) // Such a value always encodes.
	return string(encoded)
}

// Float reads a number, or text that spells one. Anything else is 0.
func (v Value) Float() float64 {
	f, _ := v.number()
	return f
}

// number returns the value as a number, and whether it is one or spells one.
func (v Value) number() (float64, bool) {
	switch v.typ {
	case TypeInt:
		return float64(int64(v.bits)), true
	case TypeFloat:
		return math.Float64frombits(v.bits), true
	case TypeString:
		if f, err := strconv.ParseFloat(strings.TrimSpace(v.text), 64); err == nil {
			return f, true
		}
	}
	return 0, false
}

// Int reads a number, or text that spells one, dropping any fraction. Anything else, or
// a number out of range, is 0.
func (v Value) Int() int64 {
	switch v.typ {
	case TypeInt:
		return int64(v.bits)
	case TypeString:
		if n, err := strconv.ParseInt(v.text, 10, 64); err == nil {
			return n
		}
	}
	if f := v.Float(); math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return 0
}

// Bool reads a truth value, or text that spells one.
func (v Value) Bool() bool {
	if v.typ == TypeString {
		b, _ := strconv.ParseBool(v.text)
		return b
	}
	return v.bits != 0
}

// Any returns a form that JSON can encode: binary data becomes base64, and a
// number that is not finite becomes text.
func (v Value) Any() any {
	switch v.typ {
	case TypeString:
		return v.text
	case TypeBool:
		return v.Bool()
	case TypeInt:
		return v.Int()
	case TypeFloat:
		f := v.Float()
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Sprint(f)
		}
		return f
	case TypeList:
		list := make([]any, len(*v.items))
		for i, item := range *v.items {
			list[i] = item.Value.Any()
		}
		return list
	case TypeMap:
		return v.items.Map()
	case TypeBytes:
		return base64.StdEncoding.EncodeToString([]byte(v.text))
	}
	return nil
}
