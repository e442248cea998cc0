package exports

import (
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/field"
)

// attributeEncoder writes attributes as JSON objects. It leaves out inputs, outputs and other
// content, which have columns of their own. Each result is valid until the next call. The zero
// value is ready to use.
type attributeEncoder struct {
	object []byte
	// keys has each key of the current trace, and objects counts the objects, so that keys need
	// no clearing between them.
	keys    map[string]*attributeKey
	objects int
	// repeated is how many bytes of resources the current trace's rows hold.
	repeated int
}

type attributeKey struct {
	isPayload bool
	// quoted is the key in JSON, with its colon.
	quoted []byte
	// lastObject is the number of the last object that has the key.
	lastObject int
}

// maxKnownKeys bounds the keys that are remembered from one trace to the next.
const maxKnownKeys = 4096

func (e *attributeEncoder) beginTrace() {
	if e.keys == nil || len(e.keys) > maxKnownKeys {
		e.keys = map[string]*attributeKey{}
	}
	e.repeated = 0
}

// ofTrace returns the value of trace_attributes.<key> for each key.
func (e *attributeEncoder) ofTrace(t *trace.Trace) []byte {
	e.begin()
	for attrs := range field.AttributeSets(t) {
		e.add(attrs)
	}
	return append(e.object, '}')
}

// ofSpan returns the value of attributes.<key> for each key. Once a trace's rows hold
// maxRepeatedBytes of its resources, its other rows have only their own attributes.
func (e *attributeEncoder) ofSpan(span *trace.Span) []byte {
	e.begin()
	e.add(span.Attrs)
	if span.Source != nil && e.repeated < maxRepeatedBytes {
		own := len(e.object)
		e.add(span.Source.Resource)
		e.repeated += len(e.object) - own + len(span.Source.Resource)
	}
	return append(e.object, '}')
}

func (e *attributeEncoder) begin() {
	e.object, e.objects = append(e.object[:0], '{'), e.objects+1
}

// add adds the attributes whose keys the object lacks. Of a repeated key, the last counts.
func (e *attributeEncoder) add(attrs trace.Attrs) {
	for _, attr := range slices.Backward(attrs) {
		key := e.keys[attr.Key]
		if key == nil {
			key = &attributeKey{isPayload: trace.IsPayloadKey(attr.Key), quoted: append(wire.AppendString(nil, attr.Key), ':')}
			e.keys[strings.Clone(attr.Key)] = key
		}
		if key.isPayload || key.lastObject == e.objects {
			continue
		}
		key.lastObject = e.objects
		if len(e.object) > 1 {
			e.object = append(e.object, ',')
		}
		e.object = appendAttribute(append(e.object, key.quoted...), attr.Value)
	}
}

func appendAttribute(object []byte, value trace.Value) []byte {
	switch value.Type() {
	case trace.TypeString:
		return wire.AppendString(object, value.Raw())
	case trace.TypeInt:
		return strconv.AppendInt(object, value.Int(), 10)
	}
	text, _ := wire.Marshal(value.Any()) // Any returns only what JSON can encode.
	return append(object, text...)
}
