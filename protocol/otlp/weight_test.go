package otlp_test

import (
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

func TestEveryWayOfWeighingAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, records := range byTrace(drawRecords(t)) {
			least, most := 0, 0
			for n := range records {
				least += otlp.Weigh(&records[n])
				most += otlp.Weigh(&records[n]) + otlp.WeighSource(records[n].Source)
			}
			split, _, _ := otlp.Traces.Split(otlp.Encode(records), otlp.Protobuf)
			if size := otlp.Pack(records)[0].Size; min(size, split[0].Size) < least || max(size, split[0].Size) > most {
				t.Fatalf("packed %d, split %d, weighed %d to %d", size, split[0].Size, least, most)
			}
		}
	})
}

func TestAWeightCoversWhatIsDecoded(t *testing.T) {
	bare := otlp.Weigh(&trace.Record{})
	for name, c := range map[string]struct {
		weight int
		memory uintptr
	}{
		"span":      {bare, unsafe.Sizeof(trace.Record{}) + unsafe.Sizeof(trace.Span{})},
		"log":       {otlp.Weigh(&trace.Record{Log: &trace.Log{}}), unsafe.Sizeof(trace.Record{}) + unsafe.Sizeof(trace.Log{})},
		"attribute": {otlp.Weigh(&trace.Record{Attrs: trace.Attrs{{}}}) - bare, unsafe.Sizeof(trace.Attr{})},
		"event":     {otlp.Weigh(&trace.Record{Events: []trace.Event{{}}}) - bare, unsafe.Sizeof(trace.Event{})},
	} {
		if c.weight < int(c.memory) {
			t.Errorf("a %s weighs %d and takes %d", name, c.weight, c.memory)
		}
	}
}

func TestASpanHeavierThanATraceCostsOnlyItself(t *testing.T) {
	light := trace.Record{TraceID: trace.ID{1}, ID: trace.SpanID{1}}
	heavy := light
	// Text that is as long as five million empty attributes is swapped for them.
	heavy.Name = strings.Repeat("n", 10<<20)
	body := string(otlp.Encode([]trace.Record{light, heavy}))
	body = strings.Replace(body, "\x2a\x80\x80\x80\x05"+heavy.Name, "\x2a\x03abc"+strings.Repeat("\x4a\x00", 5<<20), 1)
	if got, rejected := read(t, []byte(body), otlp.Protobuf); len(got) != 1 || !strings.Contains(rejected.Reason, "256 MiB") {
		t.Errorf("kept %d, rejected %+v", len(got), rejected)
	}
}
