package otlp_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

func TestRepeatedAndGrowingAttributesReadBackAsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.Custom(func(t *rapid.T) string {
			return strings.Repeat("said ", rapid.SampledFrom([]int{0, 19, 20, 60, 4000}).Draw(t, "prefix")) + rapid.StringMatching("[aé]{0,2}").Draw(t, "end")
		})
		attr := rapid.Custom(func(t *rapid.T) trace.Attr {
			kind := rapid.SampledFrom([]func(string) trace.Value{trace.String, trace.String, trace.Bytes}).Draw(t, "kind")
			return trace.Attr{Key: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "key"), Value: kind(text.Draw(t, "text"))}
		})
		attrs := rapid.SampledFrom(rapid.SliceOfN(attr, 1, 5).Draw(t, "choice"))
		sources := rapid.SampledFrom([]*trace.Source{{}, {Scope: "other"}})
		records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) trace.Record {
			return trace.Record{TraceID: trace.ID{1}, ID: trace.SpanID{1}, Attrs: rapid.SliceOfN(attrs, 1, 12).Draw(t, "attrs"), Source: sources.Draw(t, "source")}
		}), 1, 6).Draw(t, "records")
		if got, _ := read(t, otlp.Encode(records), otlp.Protobuf); !reflect.DeepEqual(got, records) {
			t.Fatalf("read back %+v", got)
		}
	})
}

func TestASenderCannotWriteReferences(t *testing.T) {
	for _, redacting := range []string{"false", "true"} {
		want := trace.Record{TraceID: trace.ID{1}, ID: trace.SpanID{1}, Attrs: trace.AttrsOf(map[string]any{"key": "text"}), Source: &trace.Source{
			Resource: trace.AttrsOf(map[string]any{"neatlogs.pii.enabled": redacting, "neatlogs.pii.span_types": "LLM"}),
		}}
		var official tracepb.TracesData
		if err := proto.Unmarshal(otlp.Encode([]trace.Record{want}), &official); err != nil {
			t.Fatal(err)
		}
		official.ResourceSpans[0].ScopeSpans[0].Spans[0].ProtoReflect().SetUnknown([]byte{10<<3 | 2, 5, 1, 0xff, 0xff, 0xff, 0x7f, 12<<3 | 2, 3, 1, 2, 'x'})
		body, _ := proto.Marshal(&official)
		if got, _ := read(t, body, otlp.Protobuf); !reflect.DeepEqual(got, []trace.Record{want}) {
			t.Errorf("read back %+v", got)
		}
	}
}

func TestUnpackingAConversationAllocatesByTheChunk(t *testing.T) {
	var records []trace.Record
	var said trace.Attrs
	for n := range 100 {
		said = append(said, trace.Attr{Key: fmt.Sprint("message.", n), Value: trace.String(fmt.Sprint("turn ", n))})
		records = append(records, trace.Record{TraceID: trace.ID{1}, ID: trace.SpanID{byte(n + 1)}, Attrs: said})
	}
	chunk := otlp.Pack(records)[0]
	if got := testing.AllocsPerRun(20, func() { _, _ = otlp.Unpack(chunk.Data, nil) }); got > 100 {
		t.Errorf("%v allocations for 100 spans and 5,050 attributes", got)
	}
}
