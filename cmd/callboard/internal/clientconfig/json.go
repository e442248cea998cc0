package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/callboard/callboard/protocol/wire"
)

// lineEnd is appended to a file before parsing, since the parser rejects a final comment
// without one.
var lineEnd = []byte("\n")

// editJSON is the editor of JSON, which may have comments and trailing commas.
func editJSON(text []byte, servers string, revise func(table) table) ([]byte, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	document, err := hujson.Parse(slices.Concat(text, lineEnd))
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON (%s): correct it, and run this again", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root, ok := document.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it is not a JSON object: correct it, and run this again")
	}
	style := jsonStyle{text, "  "}
	if len(root.Members) > 0 {
		before := root.Members[0].Name.BeforeExtra
		if indent := before[len(bytes.TrimRight(before, " \t")):]; len(indent) > 0 {
			style.indent = string(indent)
		}
	}
	list, ok := style.member(root, servers, 0).Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf("its %q is not an object: correct it, and run this again", servers)
	}
	entry := style.member(list, entryName, 1)
	plain := entry.Clone()
	plain.Standardize()
	var old table
	_ = wire.Unmarshal(plain.Pack(), &old) // An entry that is not an object has nothing to keep.
	revised := revise(old)
	if reflect.DeepEqual(revised, old) {
		return text, nil
	}
	encoded, err := wire.Marshal(revised)
	if err == nil {
		encoded, err = jsontext.AppendFormat(nil, encoded, jsontext.WithIndent(style.indent), jsontext.WithIndentPrefix(style.indent+style.indent))
	}
	entry.Value = hujson.Literal(withLineEndsOf(text, string(encoded)))
	return bytes.TrimSuffix(document.Pack(), lineEnd), err
}

// jsonStyle holds a file's indentation and line ends, so that additions look like the rest of
// it.
type jsonStyle struct {
	file   []byte
	indent string
}

func (l jsonStyle) newLine(depth int) []byte {
	return withLineEndsOf(l.file, "\n"+strings.Repeat(l.indent, depth))
}

// member returns the value that a client would read for the name: the last. If there
// is none, it adds an empty object after the other members and their comments.
func (l jsonStyle) member(object *hujson.Object, name string, depth int) *hujson.Value {
	for i := len(object.Members) - 1; i >= 0; i-- {
		if object.Members[i].Name.Value.(hujson.Literal).String() == name {
			return &object.Members[i].Value
		}
	}
	comments := bytes.Clone(bytes.TrimRight(object.AfterExtra, " \t\r\n"))
	object.AfterExtra = l.newLine(depth)
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: append(comments, l.newLine(depth+1)...), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	})
	return &object.Members[len(object.Members)-1].Value
}
