package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// editTOML is the editor of TOML. It replaces whole lines, and then checks that the
// file means what it did, but for the entry.
func editTOML(text []byte, servers string, revise func(table) table) ([]byte, error) {
	want := table{}
	if err := toml.Unmarshal(text, &want); err != nil {
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decodeErr.Position()
			err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return nil, fmt.Errorf("it is not valid TOML (%w): correct it, and run this again", err)
	}
	if want[servers] == nil {
		want[servers] = table{}
	}
	errCannotEdit := fmt.Errorf("its %s cannot take another table: write each server as [%[1]s.NAME], and run this again", servers)
	list, ok := want[servers].(table)
	if !ok {
		return nil, errCannotEdit
	}
	old, _ := list[entryName].(table)
	list[entryName] = revise(old)
	if reflect.DeepEqual(list[entryName], old) {
		return text, nil
	}
	encoded, err := toml.Marshal(table{servers: table{entryName: list[entryName]}})
	if err != nil {
		return nil, err
	}
	entry := strings.TrimPrefix(string(encoded), "["+servers+"]\n")
	before, after := cutTable(text, []string{servers, entryName})
	if len(before) > 0 && !bytes.HasSuffix(before, withLineEndsOf(text, "\n\n")) && len(after) == 0 && old == nil {
		entry = "\n" + entry
	}
	if len(before) > 0 && !bytes.HasSuffix(before, []byte("\n")) {
		entry = "\n" + entry
	}
	if len(after) > 0 {
		entry += "\n"
	}
	edited := slices.Concat(before, withLineEndsOf(text, entry), after)
	if got := (table{}); toml.Unmarshal(edited, &got) != nil || !reflect.DeepEqual(got, want) {
		return nil, errCannotEdit
	}
	return edited, nil
}

// cutTable removes the lines that define anything at or under the path. It returns
// the text on either side of the table's first heading, or all of it before if there is none.
func cutTable(text []byte, path []string) (before, after []byte) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	var heading []string
	side, from, cutting := &before, 0, false
	for parser.NextExpression() {
		expression := parser.Expression()
		key, offset := keyOf(expression)
		start := bytes.LastIndexByte(text[:offset], '\n') + 1
		if !cutting {
			*side = append(*side, text[from:start]...)
		}
		isHeading := expression.Kind == unstable.Table || expression.Kind == unstable.ArrayTable
		if isHeading {
			heading = key
		} else if key != nil {
			key = slices.Concat(heading, key)
		}
		from, cutting = start, len(key) >= len(path) && slices.Equal(key[:len(path)], path)
		if cutting && isHeading {
			side = &after
		}
	}
	if !cutting {
		*side = append(*side, text[from:]...)
	}
	return before, after
}

// keyOf returns an expression's key, which a comment lacks, and an offset in its first line.
func keyOf(expression *unstable.Node) (key []string, offset uint32) {
	if expression.Kind == unstable.Comment {
		return nil, expression.Raw.Offset
	}
	for parts := expression.Key(); parts.Next(); {
		key, offset = append(key, string(parts.Node().Data)), parts.Node().Raw.Offset
	}
	return key, offset
}
