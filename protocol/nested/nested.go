// Package nested reads a whole trace from one JSON object whose spans are nested
// as children, as the Neatlogs browser SDK and hand-written clients send it. It has
// no state and no I/O, and imports only other protocol packages.
package nested

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// These bound the memory of a trace while it is read.
const (
	maxSpans = 100_000
	maxItems = 2 << 20 // Attributes, and the items in them. A log counts as logItems.
	logItems = 8
)

var (
	errTooManySpans = fault.Oversize("The trace has more than the limit of %d spans.", maxSpans)
	errTooManyItems = fault.Oversize("The trace has more than the limit of %d attributes, or of %d logs.", maxItems, maxItems/logItems)
)

// Read parses a nested trace, and returns its spans, the root first, and its log
// records, under new ids. A trace that states no times ends now. An error is a
// *fault.Error. Nothing of body is kept.
func Read(body []byte, now wire.Time) ([]trace.Record, error) {
	var r reader
	var root *node
	err := wire.CheckObject(body)
	if err == nil {
		err = wire.ReadObject(body, func(in *jsontext.Decoder) (err error) {
			r.in = in
			root, err = r.node(true)
			return err
		})
	}
	if public, ok := errors.AsType[*fault.Error](err); ok {
		return nil, public
	}
	if err != nil {
		return nil, fault.Invalid("The body is not a valid trace: %v.", err)
	}
	return root.records(now, r.spans), nil
}

// reader builds a tree of nodes from JSON. The JSON must be valid and within
// wire.MaxDepth, which bounds the recursion.
type reader struct {
	in           *jsontext.Decoder
	spans, items int
	path         []int // From the root, by index among the children.
}

// node reads one span and its descendants.
func (r *reader) node(isRoot bool) (*node, error) {
	r.spans++
	if r.spans > maxSpans {
		return nil, errTooManySpans
	}
	if r.in.PeekKind() != '{' {
		return nil, r.withPath(errors.New("a span must be an object"))
	}
	n, given := &node{}, fields{}
	err := wire.ForEachItem(r.in, '}', func() error {
		token, err := r.in.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if name == "children" {
			return r.children(n)
		}
		raw, err := r.in.ReadValue()
		if err != nil {
			return err
		}
		return r.addField(given, name, raw)
	})
	if err != nil {
		return nil, err
	}
	if err := n.interpret(given, isRoot); err != nil {
		return nil, r.withPath(err)
	}
	return n, nil
}

// children reads a list of spans, or one span alone.
func (r *reader) children(parent *node) error {
	one := func() error {
		if r.in.PeekKind() == 'n' {
			return wire.SkipToken(r.in)
		}
		r.path = append(r.path, len(parent.children))
		child, err := r.node(false)
		parent.children, r.path = append(parent.children, child), r.path[:len(r.path)-1]
		return err
	}
	if r.in.PeekKind() == '[' {
		return wire.ForEachItem(r.in, ']', one)
	}
	return one()
}

// addField adds a member of a span's object to given, and counts its items against
// maxItems.
func (r *reader) addField(given fields, name string, raw []byte) error {
	value := gjson.ParseBytes(raw)
	r.items++
	switch name {
	case "attributes":
		for _, mark := range []byte(",[{") { // No value can be without one.
			r.items += bytes.Count(raw, []byte{mark})
		}
	case "logs":
		for range value.ForEach {
			r.items += logItems
		}
	}
	if r.items > maxItems {
		return errTooManyItems
	}
	if value.Type != gjson.Null {
		given[name] = value
	}
	return nil
}

// withPath prefixes an error with the path of the span being read, such as children[2].
func (r *reader) withPath(err error) error {
	if len(r.path) == 0 {
		return err
	}
	where := ""
	for _, index := range r.path {
		where += ".children[" + strconv.Itoa(index) + "]"
	}
	return fmt.Errorf("in %s, %w", where[1:], err)
}
