package otlp_test

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

func linesOf(t failer, records []trace.Record) []byte {
	var text bytes.Buffer
	if err := otlp.WriteLines(&text, records); err != nil {
		t.Fatalf("write: %v", err)
	}
	return text.Bytes()
}

func readLines(t failer, text []byte) (records []trace.Record) {
	for line := range bytes.Lines(text) {
		some, _ := read(t, line, otlp.JSON)
		records = append(records, some...)
	}
	return records
}

func TestRecordsSurviveJSONLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawRecords(t)
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 3}).Draw(t, "float")
		records[0].Attrs = append(records[0].Attrs, trace.Attr{Key: "odd", Value: trace.Float(odd)})
		if got := readLines(t, linesOf(t, records)); !reflect.DeepEqual(byTrace(got), byTrace(records)) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestJSONLinesKeepTheFieldsThatNoToolReads(t *testing.T) {
	const ids = `"traceId":"0102030405060708090a0b0c0d0e0f10","spanId":"0102030405060708"`
	const attrs = `"attributes":[{"key":"n","value":{"intValue":"9007199254740993"}}]`
	const scope = `"scope":{"name":"lib","version":"1.2",` + attrs + `}`
	for signal, line := range map[*otlp.Signal]string{
		otlp.Traces: `{"resourceSpans":[{"resource":{` + attrs + `},"scopeSpans":[{` + scope + `,"spans":[{` + ids +
			`,"traceState":"a=b","name":"s","kind":3,"startTimeUnixNano":"1","endTimeUnixNano":"2","links":[{` + ids + `,` + attrs + `},{` + ids + `}],"status":{"code":1}}]}]}]}`,
		otlp.Logs: `{"resourceLogs":[{"resource":{},"scopeLogs":[{` + scope + `,"logRecords":[{"timeUnixNano":"1","observedTimeUnixNano":"2",` +
			`"severityNumber":14,"severityText":"warning","body":{"stringValue":"x"},` + ids + `,"eventName":"e"}]}]}]}`,
	} {
		chunks, _, err := signal.Split([]byte(line), otlp.JSON)
		if got := string(linesOf(t, unpack(t, chunks))); err != nil || got != line+"\n" {
			t.Errorf("got  %swant %s\n%v", got, line, err)
		}
	}
}

func TestALargeTraceIsWrittenAsSeveralLines(t *testing.T) {
	records := make([]trace.Record, 50)
	for n := range records {
		records[n] = trace.Record{TraceID: trace.ID{1}, ID: trace.SpanID{byte(n + 1)}, Name: strings.Repeat("n", 100<<10), Source: &trace.Source{}}
	}
	text := linesOf(t, records)
	if lines := bytes.Count(text, []byte("\n")); lines != 5 || !reflect.DeepEqual(readLines(t, text), records) {
		t.Errorf("%d lines, or other records than were written", lines)
	}
}
