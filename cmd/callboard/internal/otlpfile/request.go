package otlpfile

import (
	"fmt"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/callboard/callboard/protocol/otlp"
)

// OrderKey is equal for records whose order of arrival matters, and otherwise may be empty. It
// is a span's id, since the last copy of a span wins. For a log record in JSON it is its trace
// and time, since the logs of one instant stay in the order sent.
func (r Record) OrderKey() string {
	switch {
	case r.Signal != otlp.Traces && r.Encoding == otlp.Protobuf:
		return ""
	case r.Signal != otlp.Traces:
		return gjson.GetBytes(r.Data, "traceId").Str + gjson.GetBytes(r.Data, "timeUnixNano").Raw
	case r.Encoding == otlp.Protobuf:
		return string(otlp.SpanIDOf(r.Data))
	}
	if id := gjson.GetBytes(r.Data, "spanId"); id.Exists() {
		return id.Str
	}
	return gjson.GetBytes(r.Data, "span_id").Str
}

// SizeAfter returns about how many bytes the record adds to a request, after the previous one.
func (r Record) SizeAfter(previous Record) int {
	size := len(r.Data) + 1
	for level, h := range r.headers {
		if h != previous.headers[level] {
			size += len(h.data)
		}
	}
	return size
}

// Request encodes one or more records of one signal and encoding as an export request.
func Request(records []Record) []byte {
	if records[0].Encoding == otlp.Protobuf {
		return appendProtobuf(nil, records, resourceLevel, otlp.RequestResourcesField)
	}
	size, previous := 0, Record{}
	for _, record := range records {
		const punctuation = 64
		size, previous = size+record.SizeAfter(previous)+punctuation, record
	}
	return append(appendJSON(append(make([]byte, 0, size), '{'), records, resourceLevel), '}')
}

// firstMember splits off the first group of a level, or below the last level the first record.
func firstMember(records []Record, level int) (member, rest []Record) {
	n := 1
	for level < levels && n < len(records) && records[n].headers[level] == records[0].headers[level] {
		n++
	}
	return records[:n], records[n:]
}

func appendJSON(body []byte, records []Record, level int) []byte {
	body = fmt.Appendf(body, `"%s":[`, listNames[records[0].Signal][level][0])
	for len(records) > 0 {
		var member []Record
		member, records = firstMember(records, level)
		if level == levels {
			body = append(body, member[0].Data...)
		} else {
			body = append(body, '{')
			if data := member[0].headers[level].data; data != nil {
				body = fmt.Appendf(body, `"%s":%s,`, headerNames[level][0], data)
			}
			body = append(appendJSON(body, member, level+1), '}')
		}
		body = append(body, ',')
	}
	body[len(body)-1] = ']'
	return body
}

func appendProtobuf(body []byte, records []Record, level int, number protowire.Number) []byte {
	for len(records) > 0 {
		var member []Record
		member, records = firstMember(records, level)
		payload := member[0].Data
		if level < levels {
			payload = appendProtobuf(appendField(nil, otlp.GroupHeaderField, member[0].headers[level].data), member, level+1, otlp.GroupMembersField)
		}
		body = appendField(body, number, payload)
	}
	return body
}

func appendField(body []byte, number protowire.Number, payload []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(body, number, protowire.BytesType), payload)
}
