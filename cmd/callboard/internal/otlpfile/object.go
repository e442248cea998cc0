package otlpfile

import "github.com/callboard/callboard/protocol/wire"

// objectBuilder builds a JSON object member by member.
type objectBuilder struct {
	// members is the JSON so far, without the closing brace.
	members []byte
}

// add appends a member whose value is valid JSON.
func (o *objectBuilder) add(name string, value []byte) {
	separator := byte(',')
	if o.members == nil {
		separator = '{'
	}
	o.members = append(append(wire.AppendString(append(o.members, separator), name), ':'), value...)
}

// bytes returns the object as JSON, or nil if it has no members.
func (o *objectBuilder) bytes() []byte {
	if o.members == nil {
		return nil
	}
	return append(o.members, '}')
}
