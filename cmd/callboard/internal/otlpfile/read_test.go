package otlpfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/callboard/callboard/protocol/otlp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readAll(file io.Reader) (records []Record, skipped []string) {
	_ = Read(file, func(record Record) error {
		records = append(records, record)
		return nil
	}, func(_ otlp.Encoding, place int, reason error) {
		skipped = append(skipped, fmt.Sprintf("%d: %v", place, reason))
	})
	return records, skipped
}

// meaning is what the server would keep of a request.
func meaning(t rapid.TB, signal *otlp.Signal, body []byte, enc otlp.Encoding) []otlp.Chunk {
	chunks, rejected, err := signal.Split(body, enc)
	if err != nil || rejected.Count > 0 {
		t.Fatalf("%q: %v %v", body, err, rejected)
	}
	return chunks
}

// drawRequests gives each record its own trace, so that a chunk is a record.
func drawRequests(t *rapid.T) (signal *otlp.Signal, requests []proto.Message) {
	signal = rapid.SampledFrom([]*otlp.Signal{otlp.Traces, otlp.Logs}).Draw(t, "signal")
	some := func() int { return rapid.IntRange(1, 3).Draw(t, "count") }
	text := func() string {
		return rapid.StringOfN(rapid.RuneFrom([]rune("a\n{\"é😀")), 1, 90, -1).Draw(t, "text")
	}
	serial := uint64(0)
	for range some() {
		spanData, logData := &traces.TracesData{}, &logs.LogsData{}
		for range some() {
			origin := &resource.Resource{Attributes: []*common.KeyValue{{Key: text()}}}
			spanGroup, logGroup := &traces.ResourceSpans{Resource: origin}, &logs.ResourceLogs{Resource: origin}
			for range some() {
				var scope *common.InstrumentationScope
				if rapid.Bool().Draw(t, "scoped") {
					scope = &common.InstrumentationScope{Name: text()}
				}
				spans, records := &traces.ScopeSpans{Scope: scope}, &logs.ScopeLogs{Scope: scope}
				for range some() {
					serial++
					id := binary.BigEndian.AppendUint64(make([]byte, 8), serial)
					spans.Spans = append(spans.Spans, &traces.Span{TraceId: id, SpanId: id[8:], Name: text()})
					records.LogRecords = append(records.LogRecords, &logs.LogRecord{TraceId: id, TimeUnixNano: serial, SeverityText: text()})
				}
				spanGroup.ScopeSpans, logGroup.ScopeLogs = append(spanGroup.ScopeSpans, spans), append(logGroup.ScopeLogs, records)
			}
			spanData.ResourceSpans, logData.ResourceLogs = append(spanData.ResourceSpans, spanGroup), append(logData.ResourceLogs, logGroup)
		}
		requests = append(requests, map[*otlp.Signal]proto.Message{otlp.Traces: spanData, otlp.Logs: logData}[signal])
	}
	return signal, requests
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must(w.Write(data))
	must(0, w.Close())
	return file.Bytes()
}

func TestEveryWayOfSavingMeansWhatTheRequestsDo(t *testing.T) {
	squeeze := must(zstd.NewWriter(nil))
	prefix := func(data []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
	}
	compact := func(m proto.Message) []byte { return must(protojson.Marshal(m)) }
	binaryForm := func(m proto.Message) []byte { return must(proto.Marshal(m)) }
	type form struct {
		encode               func(proto.Message) []byte
		start, between, stop string
	}
	forms := map[string]form{
		"lines":        {compact, "", "\n", "\n"},
		"windows":      {compact, "\ufeff\r\n", "\r\n\r\n", ""},
		"joined files": {compact, "\ufeff", "\n\ufeff", "\n"},
		"run together": {compact, "\n", "", ""},
		"array":        {compact, "[\n", ",\n", "\n]"},
		"queries":      {compact, `{"result":`, `}{"trace":`, `,"metrics":{}}`},
		"pretty": {func(m proto.Message) []byte {
			return must(protojson.MarshalOptions{Multiline: true, UseProtoNames: true}.Marshal(m))
		}, "\n", "\n", ""},
		"sorted keys": {func(m proto.Message) []byte {
			return must(json.MarshalIndent(gjson.ParseBytes(compact(m)).Value(), "", ""))
		}, "", "\n", ""},
		"protobuf":  {encode: binaryForm},
		"prefixed":  {encode: func(m proto.Message) []byte { return prefix(binaryForm(m)) }},
		"zstd JSON": {encode: func(m proto.Message) []byte { return prefix(squeeze.EncodeAll(compact(m), nil)) }},
	}
	rapid.Check(t, func(t *rapid.T) {
		signal, requests := drawRequests(t)
		for name, f := range forms {
			var parts [][]byte
			var want, got []otlp.Chunk
			for _, request := range requests {
				parts = append(parts, f.encode(request))
				want = append(want, meaning(t, signal, binaryForm(request), otlp.Protobuf)...)
			}
			file := slices.Concat([]byte(f.start), bytes.Join(parts, []byte(f.between)), []byte(f.stop))
			switch name {
			case "array", "prefixed":
				file = gzipped(file)
			case "pretty":
				file = must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(file))
			}
			records, skipped := readAll(iotest.HalfReader(bytes.NewReader(file)))
			for batch := range slices.Chunk(records, 4) {
				got = append(got, meaning(t, batch[0].Signal, Request(batch), batch[0].Encoding)...)
			}
			if len(skipped) > 0 || !slices.EqualFunc(got, want, sameRecords) {
				t.Fatalf("%s: %d records for %d, and skipped %q", name, len(got), len(want), skipped)
			}
		}
	})
}

func sameRecords(a, b otlp.Chunk) bool {
	return reflect.DeepEqual(must(otlp.Unpack(a.Data, nil)), must(otlp.Unpack(b.Data, nil)))
}

const (
	opening = `{"resourceSpans":[{"resource":{},"scopeSpans":[{"scope":{},"spans":[`
	line    = opening + `{"spanId":"1"}]}]}]}` + "\n"
)

func TestABadLineCostsNoOther(t *testing.T) {
	for bad, want := range map[string]string{
		opening:                      "2: the JSON is cut short",
		opening + `{"name":"ab`:      "2: this is not valid JSON",
		"Starting up\nand listening": "skipped to the end of line 3",
		`{"other":[]}`:               "2: this is not a span",
		`42`:                         "2: this is not a span",
		`{"resourceMetrics":[]}`:     "2: these are metrics",
		strings.Repeat("[", 300):     "2: it nests",

		`{"resourceSpans":[{"spans":[{}]}]}`:              `2: expected the list "scopeSpans"`,
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}`: "2: the JSON is cut short",
	} {
		records, skipped := readAll(strings.NewReader(line + bad + "\n" + line))
		if len(records) != 2 || records[1].Position != 3+strings.Count(bad, "\n") || len(skipped) != 1 || !strings.Contains(skipped[0], want) {
			t.Errorf("%.80s: %d records, and skipped %q", bad, len(records), skipped)
		}
	}
}

func TestACutFileIsNeverTakenForWhole(t *testing.T) {
	request := must(proto.Marshal(&traces.TracesData{ResourceSpans: []*traces.ResourceSpans{{
		ScopeSpans: []*traces.ScopeSpans{{Spans: []*traces.Span{{Name: "one"}, {Name: "two"}}}},
	}}}))
	prefixed := append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)
	for _, whole := range [][]byte{request, prefixed, gzipped([]byte(line)), []byte(strings.TrimSpace(line))} {
		for size := 2; size < len(whole); size++ {
			if _, skipped := readAll(bytes.NewReader(whole[:size])); len(skipped) == 0 {
				t.Errorf("%q passed", whole[:size])
			}
		}
	}
}

func TestRecordsComeBeforeTheirRequestEnds(t *testing.T) {
	const spans = 100_000
	file := strings.NewReader(opening + strings.Repeat(`{"name":"a"},`, spans))
	err := Read(file, func(Record) error { return io.ErrClosedPipe }, nil)
	if !errors.Is(err, io.ErrClosedPipe) || file.Size()-int64(file.Len()) > 4*bufferSize {
		t.Errorf("%v, with %d of %d bytes unread", err, file.Len(), file.Size())
	}
}
