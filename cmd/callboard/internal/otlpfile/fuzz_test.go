package otlpfile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
)

// FuzzRead checks that a file means the same however its bytes arrive, and that
// the request made of a record reads back as that record.
func FuzzRead(f *testing.F) {
	request := must(proto.Marshal(&traces.TracesData{ResourceSpans: []*traces.ResourceSpans{{
		Resource:   &resource.Resource{DroppedAttributesCount: 1},
		ScopeSpans: []*traces.ScopeSpans{{Spans: []*traces.Span{{SpanId: []byte("12345678")}, {Name: "two"}}}},
	}}}))
	for _, seed := range [][]byte{
		[]byte(line + opening + "\n" + line),
		[]byte("\ufeff[\r\n" + `{"result":{"resourceLogs":[{"scopeLogs":[{"logRecords":[{},null]}],"resource":{}}]}}]`),
		request,
		append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...),
		gzipped([]byte(line)),
		must(zstd.NewWriter(nil)).EncodeAll(request, nil),
	} {
		f.Add(seed)
	}
	same := func(a, b Record) bool { return a.Signal == b.Signal && bytes.Equal(a.Data, b.Data) }
	f.Fuzz(func(t *testing.T, file []byte) {
		records, skipped := readAll(bytes.NewReader(file))
		trickled, alsoSkipped := readAll(iotest.OneByteReader(bytes.NewReader(file)))
		if !slices.EqualFunc(records, trickled, same) || (skipped == nil) != (alsoSkipped == nil) {
			t.Fatalf("%d records and %q at once, but %d and %q by the byte", len(records), skipped, len(trickled), alsoSkipped)
		}
		for i := range records {
			body := Request(records[i : i+1])
			again, skipped := readAll(bytes.NewReader(body))
			if !slices.EqualFunc(again, records[i:i+1], same) || skipped != nil {
				t.Fatalf("%q reads back as %d records, and %q", body, len(again), skipped)
			}
		}
	})
}
