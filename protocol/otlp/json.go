package otlp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

// transcoder turns OTLP/JSON into protobuf as it reads, so that both encodings
// share one path and no tree is built. protojson would corrupt hex ids.
type transcoder struct {
	*writer
	in       *jsontext.Decoder
	signal   *Signal
	rejected *Rejected
	unquoted []byte
	// known and unknown say whether the top-level object has members of each sort.
	known, unknown bool
	// typeErr is the first value that does not fit its field. The record that holds
	// it is rejected, or the whole request if it is outside any record.
	typeErr error
}

// transcode appends the protobuf form of an OTLP/JSON request to w. A record with a
// value of the wrong type is left out, and counted in rejected.
func transcode(w *writer, body []byte, signal *Signal, rejected *Rejected) error {
	w.buf = slices.Grow(w.buf, len(body))
	t := transcoder{writer: w, signal: signal, rejected: rejected}
	err := wire.ReadObject(body, func(in *jsontext.Decoder) error {
		t.in = in
		return t.object(signal.request)
	})
	if err = cmp.Or(err, t.typeErr); err != nil {
		return fault.Invalid("The body is not a valid OTLP/JSON request: %v.", err)
	}
	if t.unknown && !t.known { // OTLP has unknown members ignored, and allows a warning.
		rejected.Reason = `Nothing was stored. Send "resourceSpans" to /v1/traces, "resourceLogs" to /v1/logs, and a nested trace to /v1/trace.`
	}
	return nil
}

// object transcodes the next JSON object as the fields of m, skipping unknown members.
func (t *transcoder) object(m *message) error {
	return wire.ForEachItem(t.in, '}', func() error {
		name, err := t.scalar()
		if err != nil {
			return err
		}
		f := m.byName[string(name)]
		if m == t.signal.request {
			t.known, t.unknown = t.known || f != nil, t.unknown || f == nil
		}
		switch {
		case f == nil:
			return wire.SkipValue(t.in)
		case f.message != nil && t.in.PeekKind() == '[':
			return wire.ForEachItem(t.in, ']', func() error { return t.value(f) })
		}
		return t.value(f)
	})
}

// value transcodes the next JSON value as the field f.
func (t *transcoder) value(f *field) error {
	kind := t.in.PeekKind()
	switch {
	case kind == 'n':
		return wire.SkipToken(t.in)
	case f.message == t.signal.record:
		return t.record(f)
	case f.message != nil:
		return t.nested(f)
	case kind == '{' || kind == '[':
		t.noteTypeError(f)
		return wire.SkipValue(t.in)
	}
	text, err := t.scalar()
	if err == nil && !t.write(f, text) {
		t.noteTypeError(f)
	}
	return err
}

// nested transcodes the next JSON value as a field that is a message.
func (t *transcoder) nested(f *field) error {
	if t.in.PeekKind() != '{' {
		t.noteTypeError(f)
		return wire.SkipValue(t.in)
	}
	mark := t.open(f.tag)
	err := t.object(f.message)
	t.close(mark)
	return err
}

// record transcodes a span or a log record, and drops it if it has a type error.
func (t *transcoder) record(f *field) error {
	outer, size := t.typeErr, len(t.buf)
	t.typeErr = nil
	err := t.nested(f)
	if t.typeErr != nil {
		t.rejected.add(t.signal, t.typeErr)
		t.buf = t.buf[:size]
	}
	t.typeErr = outer
	return err
}

// noteTypeError records that a value does not fit f, unless there is an earlier type
// error.
func (t *transcoder) noteTypeError(f *field) {
	if t.typeErr == nil {
		t.typeErr = typeError{f}
	}
}

// typeError says that a JSON value does not have the type of its field.
type typeError struct{ field *field }

func (e typeError) Error() string {
	name, _, _ := strings.Cut(e.field.name, " ")
	return fmt.Sprintf("%q must be %s", name, [...]string{
		formMessage: "an object, or a list of objects", formText: "a string", formBase64: "base64",
		formID: "hex or base64", formTime: "a whole number of nanoseconds", formInt: "a number",
		formFloat: "a number", formBool: "true or false", formEnum: "a number or a name",
	}[e.field.form])
}

// scalar reads a string, number or literal as text, valid until the next read.
func (t *transcoder) scalar() ([]byte, error) {
	raw, err := t.in.ReadValue()
	if err != nil || raw[0] != '"' {
		return raw, err
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	t.unquoted, _ = jsontext.AppendUnquote(t.unquoted[:0], raw) // The only error reports replaced UTF-8.
	return t.unquoted, nil
}

// write encodes a scalar field, and reports whether the text fits it.
func (t *transcoder) write(f *field, text []byte) bool {
	switch f.form {
	case formID, formBase64:
		mark := t.open(f.tag)
		var err error
		t.buf, err = appendBinary(t.buf, text, f.form == formID)
		t.close(mark)
		return err == nil
	case formTime:
		n, ok := wholeNumber(text)
		t.number(f.tag, uint64(n))
		return ok || len(text) == 0
	case formInt:
		if n, ok := wholeNumber(text); ok {
			t.number(f.tag, uint64(n))
		} else {
			t.bytes(valueString, text) // Too large or a fraction: its digits are still worth keeping.
		}
	case formFloat:
		n, err := strconv.ParseFloat(string(text), 64)
		t.number(f.tag, math.Float64bits(n))
		return !errors.Is(err, strconv.ErrSyntax)
	case formBool:
		truth, err := strconv.ParseBool(string(text))
		t.number(f.tag, protowire.EncodeBool(truth))
		return err == nil
	case formEnum:
		t.number(f.tag, enumNumber(f.enum, text))
	default:
		t.bytes(f.tag, text)
	}
	return true
}

// appendBinary decodes base64 of either alphabet, or hex if the text is an id of
// a length that only hex has.
func appendBinary(dst, text []byte, id bool) ([]byte, error) {
	if id && (len(text) == 16 || len(text) == 32) {
		return hex.AppendDecode(dst, text)
	}
	alphabet := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		alphabet = base64.RawURLEncoding
	}
	return alphabet.AppendDecode(dst, bytes.TrimRight(text, "="))
}

// wholeNumber reads an integer exactly, also when written as 25.0 or 1.79e18.
func wholeNumber(text []byte) (int64, bool) {
	const longest = 40
	if len(text) > longest {
		return 0, false
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, true
	}
	// The range is tested first, because a huge exponent is slow to expand.
	if rough, err := strconv.ParseFloat(string(text), 64); err != nil || math.Abs(rough) < 1 {
		return 0, err == nil && rough == 0
	}
	exact, ok := new(big.Rat).SetString(string(text))
	if !ok || !exact.IsInt() || !exact.Num().IsInt64() {
		return 0, false
	}
	return exact.Num().Int64(), true
}

// enumNumber reads a number or a name, with or without its prefix. An unknown
// name is the default, as it is for protobuf.
func enumNumber(names []string, text []byte) uint64 {
	word := text[bytes.LastIndexByte(text, '_')+1:]
	for number, name := range names {
		if len(word) == len(name) && strings.EqualFold(string(word), name) {
			return uint64(number)
		}
	}
	n, _ := wholeNumber(text)
	return uint64(n)
}
