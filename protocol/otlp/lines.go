package otlp

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// lineBytes is the size of the records at which a line ends. It keeps a line well under the
// request limits of this server and of the OpenTelemetry Collector.
const lineBytes = 1 << 20

// WriteLines writes records as OTLP/JSON Lines, in which each line is an export request. The
// spans come first and then the log records, both in the order given. Invalid UTF-8, which
// JSON cannot hold, becomes U+FFFD.
func WriteLines(to io.Writer, records []trace.Record) error {
	encoded, line := newWriter(), newWriter()
	defer encoded.release()
	defer line.release()
	for _, signal := range [...]*Signal{Traces, Logs} {
		for rest := records; len(rest) > 0; {
			encoded.buf = encoded.buf[:0]
			if rest = encoded.request(signal, rest); len(encoded.buf) == 0 {
				break
			}
			line.buf = append(appendMessageJSON(line.buf[:0], signal.request, encoded.buf), '\n')
			if _, err := to.Write(line.buf); err != nil {
				return err
			}
		}
	}
	return nil
}

// request encodes the records of one signal as an export request, until it has lineBytes. It
// returns the records that it did not reach.
func (w *writer) request(signal *Signal, records []trace.Record) (rest []trace.Record) {
	var source *trace.Source
	var open groupMarks
	for ; len(records) > 0 && len(w.buf) < lineBytes; records = records[1:] {
		record := &records[0]
		if (record.Log != nil) != (signal == Logs) {
			continue
		}
		if next := cmp.Or(record.Source, noSource); next != source {
			if source != nil {
				w.closeGroup(open)
			}
			source, open = next, w.openGroup(next)
		}
		if signal == Logs {
			w.log(groupMembers, record)
		} else {
			w.span(record)
		}
	}
	if source != nil {
		w.closeGroup(open)
	}
	return records
}

// appendMessageJSON appends a valid protobuf message as OTLP/JSON. It leaves out the fields that
// the schema lacks.
func appendMessageJSON(dst []byte, m *message, data []byte) []byte {
	if key, text, ok := textAttr(data); ok && m == &attrType {
		dst = wire.AppendString(append(dst, `{"key":`...), key)
		dst = wire.AppendString(append(dst, `,"value":{"stringValue":`...), text)
		return append(dst, "}}"...)
	}
	dst = append(dst, '{')
	for i := range m.fields {
		f := &m.fields[i]
		if f.isRepeated() {
			dst = appendListJSON(dst, f, data)
			continue
		}
		var last reader
		for r := (reader{data: data}); r.next(); {
			if r.tag == f.tag {
				last = r
			}
		}
		if last.tag == f.tag && !f.isZeroID(last.bytes()) {
			dst = appendValueJSON(appendName(dst, f), f, &last)
		}
	}
	return append(dst, '}')
}

// isRepeated reports whether JSON has the field as a list.
func (f *field) isRepeated() bool {
	switch f.message {
	case nil, &resourceType, &scopeType, &statusType, &valueType, &listType, &mapType:
		return false
	}
	return true
}

// isZeroID reports whether the field is an id, and the payload means that there is none.
func (f *field) isZeroID(payload []byte) bool {
	return f.form == formID && !slices.ContainsFunc(payload, func(b byte) bool { return b != 0 })
}

// appendName starts a member of the object that dst ends in.
func appendName(dst []byte, f *field) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	name, _, _ := strings.Cut(f.name, " ")
	return append(append(append(dst, '"'), name...), `":`...)
}

// appendListJSON appends the member for a repeated field of a message, unless it has no items.
func appendListJSON(dst []byte, f *field, data []byte) []byte {
	started := false
	for r := (reader{data: data}); r.next(); {
		if r.tag != f.tag {
			continue
		}
		if !started {
			dst, started = append(appendName(dst, f), '['), true
		}
		dst = append(appendMessageJSON(dst, f.message, r.bytes()), ',')
	}
	if started {
		dst[len(dst)-1] = ']'
	}
	return dst
}

// appendValueJSON appends the value of the field that r is at. As OTLP requires, ids are hex,
// enums are numbers, and 64-bit integers are strings.
func appendValueJSON(dst []byte, f *field, r *reader) []byte {
	switch f.form {
	case formMessage:
		return appendMessageJSON(dst, f.message, r.bytes())
	case formText:
		return wire.AppendString(dst, r.bytes())
	case formBool:
		return strconv.AppendBool(dst, r.varint() != 0)
	case formEnum:
		return strconv.AppendInt(dst, int64(int32(r.varint())), 10)
	case formFloat:
		return appendFloatJSON(dst, math.Float64frombits(r.fixed64()))
	case formBase64:
		dst = base64.StdEncoding.AppendEncode(append(dst, '"'), r.bytes())
	case formID:
		dst = hex.AppendEncode(append(dst, '"'), r.bytes())
	case formTime:
		dst = strconv.AppendInt(append(dst, '"'), int64(r.fixed64()), 10)
	case formInt:
		dst = strconv.AppendInt(append(dst, '"'), int64(r.varint()), 10)
	}
	return append(dst, '"')
}

func appendFloatJSON(dst []byte, n float64) []byte {
	switch {
	case math.IsNaN(n):
		return append(dst, `"NaN"`...)
	case math.IsInf(n, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(n, -1):
		return append(dst, `"-Infinity"`...)
	}
	return strconv.AppendFloat(dst, n, 'g', -1, 64)
}
