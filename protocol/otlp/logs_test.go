package otlp_test

import (
	"reflect"
	"strings"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

func officialLogs(t failer, marshal func(proto.Message) ([]byte, error)) []byte {
	text := &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: "disk full"}}
	body, err := marshal(&logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{ScopeLogs: []*logspb.ScopeLogs{{LogRecords: []*logspb.LogRecord{
		{Body: text},
		{
			TraceId: []byte("0123456789abcdef"), SpanId: []byte("01234567"), ObservedTimeUnixNano: 7, EventName: "alarm",
			SeverityNumber: logspb.SeverityNumber_SEVERITY_NUMBER_WARN2, Body: text, Attributes: []*commonpb.KeyValue{{Key: "k", Value: text}},
		},
	}}}}}})
	if err != nil {
		t.Fatalf("marshal: %v", err)
	}
	return body
}

func TestLogsFromTheOfficialCodecs(t *testing.T) {
	text := trace.String("disk full")
	want := []trace.Record{{
		TraceID: trace.ID([]byte("0123456789abcdef")), ID: trace.SpanID([]byte("01234567")), Source: &trace.Source{},
		Opaque: "\x10\x0e\x59\x07\x00\x00\x00\x00\x00\x00\x00", // The severity number and the observed time.
		Log:    &trace.Log{Time: 7, Severity: "WARN", Event: "alarm", Body: text, Attrs: trace.Attrs{{Key: "k", Value: text}}},
	}}
	for enc, body := range map[otlp.Encoding][]byte{otlp.Protobuf: officialLogs(t, proto.Marshal), otlp.JSON: officialLogs(t, protojson.Marshal)} {
		chunks, rejected, err := otlp.Logs.Split(body, enc)
		if err != nil || rejected.Count != 1 || !strings.Contains(rejected.Reason, "no trace") {
			t.Fatalf("rejected %+v, %v", rejected, err)
		}
		if got := unpack(t, otlp.Pack(unpack(t, chunks))); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", enc.ContentType(), got[0].Log)
		}
	}
}

func FuzzLogsJSON(f *testing.F) {
	f.Add(officialLogs(f, protojson.Marshal))
	fuzzSplit(f, otlp.Logs, otlp.JSON)
}

func FuzzLogsProtobuf(f *testing.F) {
	f.Add(officialLogs(f, proto.Marshal))
	fuzzSplit(f, otlp.Logs, otlp.Protobuf)
}
