package otlpfile

import "github.com/go-json-experiment/json/jsontext"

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
	o.members = append(append(appendQuoted(append(o.members, separator), name), ':'), value...)
}

// bytes returns the object as JSON, or nil if it has no members.
func (o *objectBuilder) bytes() []byte {
	if o.members == nil {
		return nil
	}
	return append(o.members, '}')
}

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // The error only says that invalid UTF-8 was replaced.
	return dst
}
