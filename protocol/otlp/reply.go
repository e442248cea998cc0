package otlp

import (
	"fmt"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// Encoding is the format of an OTLP request or reply: Protobuf or JSON.
type Encoding uint8

// The encodings.
const (
	Protobuf Encoding = iota
	JSON
)

// ContentType returns the media type of a reply in the encoding.
func (e Encoding) ContentType() string {
	if e == JSON {
		return "application/json"
	}
	return "application/x-protobuf"
}

// Reply encodes the response to an export request.
func (signal *Signal) Reply(rejected Rejected, enc Encoding) []byte {
	switch {
	case rejected == Rejected{} && enc == JSON:
		return []byte("{}")
	case rejected == Rejected{}:
		return nil
	case enc == JSON:
		return fmt.Appendf(nil, `{"partialSuccess":{"%s":"%d","errorMessage":%s}}`,
			signal.rejectedName, rejected.Count, wire.AppendString(nil, rejected.Reason))
	}
	var w writer
	partial := w.open(1<<3 | delimited)
	w.numberAndMessage(rejected.Count, rejected.Reason)
	w.close(partial)
	return w.buf
}

// Status encodes a google.rpc.Status with the given google.rpc.Code.
func Status(code int, message string, enc Encoding) []byte {
	if enc == JSON {
		return fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, wire.AppendString(nil, message))
	}
	var w writer
	w.numberAndMessage(code, message)
	return w.buf
}

// RetryStatus encodes a protobuf Status whose details are a google.rpc.RetryInfo.
func RetryStatus(code int, message string, seconds int) []byte {
	w := writer{Status(code, message, Protobuf)}
	detail := w.open(3<<3 | delimited)
	w.text(1<<3|delimited, "type.googleapis.com/google.rpc.RetryInfo")
	info := w.open(2<<3 | delimited)
	delay := w.open(1<<3 | delimited)
	w.number(1<<3|varint, uint64(seconds))
	w.close(delay)
	w.close(info)
	w.close(detail)
	return w.buf
}

// numberAndMessage writes the shape that a status and a partial success share.
func (w *writer) numberAndMessage(n int, message string) {
	w.number(1<<3|varint, uint64(n))
	w.text(2<<3|delimited, strings.ToValidUTF8(message, "\uFFFD"))
}
