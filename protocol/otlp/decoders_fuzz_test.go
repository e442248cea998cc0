package otlp_test

import (
	"testing"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

// FuzzMetrics checks that a metrics request is refused as invalid, or gets a reply in its encoding.
func FuzzMetrics(f *testing.F) {
	f.Add([]byte(`{"resourceMetrics":[{"scope_metrics":[{"metrics":[{"sum":{"dataPoints":[{},{}]}}]}]}]}`))
	f.Add([]byte("\x0a\x08\x12\x06\x12\x04\x2a\x02\x0a\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, enc := range []otlp.Encoding{otlp.JSON, otlp.Protobuf} {
			reply, err := otlp.RejectMetrics(body, enc)
			if err != nil && fault.Public(err).Code != fault.InvalidArgument || err == nil && enc == otlp.JSON && !wire.Valid(reply) {
				t.Fatalf("%s: got %q, %v", enc.ContentType(), reply, err)
			}
		}
	})
}

// FuzzStoredChunk checks that the records of any chunk that can be unpacked can be packed again.
func FuzzStoredChunk(f *testing.F) {
	records, _ := read(f, []byte(request(good, modelCall, modelCall)), otlp.JSON)
	for _, chunk := range otlp.Pack(records) {
		f.Add(chunk.Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		records, err := otlp.Unpack(data, nil)
		if err != nil {
			return
		}
		var again int
		for _, chunk := range otlp.Pack(records) {
			unpacked, err := otlp.Unpack(chunk.Data, nil)
			if err != nil {
				t.Fatal(err)
			}
			again += len(unpacked)
		}
		if again > len(records) {
			t.Fatalf("%d records came back as %d", len(records), again)
		}
	})
}
