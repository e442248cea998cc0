package sweepsuite

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

type compression struct {
	name     string
	grpcFlag byte
	writer   func(io.Writer) (io.WriteCloser, error)
}

var compressions = []compression{
	{"identity", 0, nil},
	{"gzip", 1, func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }},
	{"zstd", 1, func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }},
	{"deflate", 1, func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil }},
	{"snappy", 1, func(w io.Writer) (io.WriteCloser, error) { return snappy.NewBufferedWriter(w), nil }},
	{"lz4", 1, func(w io.Writer) (io.WriteCloser, error) { return lz4.NewWriter(w), nil }},
}

func (c compression) apply(body []byte) ([]byte, error) {
	if c.writer == nil {
		return body, nil
	}
	var out bytes.Buffer
	w, err := c.writer(&out)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(body)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func tracesProtobuf(spans []trace.Record) ([]byte, error) { return otlp.Encode(spans), nil }

func tracesJSON(spans []trace.Record) ([]byte, error) {
	var request tracepb.TracesData
	if err := proto.Unmarshal(otlp.Encode(spans), &request); err != nil {
		return nil, err
	}
	return protojson.Marshal(&request)
}

func logsProtobuf(spans []trace.Record) ([]byte, error) { return proto.Marshal(logsOf(spans)) }

func logsJSON(spans []trace.Record) ([]byte, error) { return protojson.Marshal(logsOf(spans)) }

// logsOf makes a record for each span, with the span's text.
func logsOf(spans []trace.Record) *logspb.LogsData {
	var scope logspb.ScopeLogs
	for _, span := range spans {
		scope.LogRecords = append(scope.LogRecords, &logspb.LogRecord{
			TraceId: span.TraceID[:], SpanId: span.ID[:], TimeUnixNano: uint64(wire.Now()),
			Body: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: span.Attrs.Text(inputKey)}},
		})
	}
	return &logspb.LogsData{ResourceLogs: []*logspb.ResourceLogs{{ScopeLogs: []*logspb.ScopeLogs{&scope}}}}
}

// metricsJSON makes a gauge with a data point for each span.
func metricsJSON(spans []trace.Record) ([]byte, error) {
	points := slices.Repeat([]client.Params{{"asDouble": 1}}, len(spans))
	scope := client.Params{"metrics": []client.Params{{"name": "queue.length", "gauge": client.Params{"dataPoints": points}}}}
	return wire.Marshal(client.Params{"resourceMetrics": []client.Params{{"scopeMetrics": []client.Params{scope}}}})
}

func nestedTrace(spans []trace.Record) ([]byte, error) {
	children := make([]client.Params, len(spans))
	for n, span := range spans {
		children[n] = client.Params{"name": span.Name, "input": span.Attrs.Text(inputKey)}
	}
	return wire.Marshal(client.Params{"name": "nested", "children": children})
}

func evaluation([]trace.Record) ([]byte, error) {
	return wire.Marshal(client.Params{"trace_id": traceID(0), "question": "Was it right?", "response": client.Params{"value": "yes"}})
}
