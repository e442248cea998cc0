package spans

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// offer appends a chunk, and returns how many records were left out and all that a read then decodes.
func (f *fixture) offer(chunk otlp.Chunk) (left int, stored []trace.Record) {
	rejected, err := f.Append(f.t.Context(), []otlp.Chunk{chunk}, wire.Earliest)
	if err == nil {
		err = f.store.Update(f.t.Context(), 0, func(b *persistence.Batch) error {
			header, err := ReadHeader(b, f.project, chunk.Trace)
			if err == nil {
				stored, err = ReadRecords(f.t.Context(), b, f.project, chunk.Trace, header)
			}
			return err
		})
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return rejected.Count, stored
}

func TestSupersededCopiesMakeRoomAndLeaveTheStore(t *testing.T) {
	f := newFixture(t)
	first := otlp.Pack([]trace.Record{{ID: trace.SpanID{1}, Name: "old"}, {ID: trace.SpanID{2}, Name: "other"}, {Log: &trace.Log{}}})[0]
	first.Size = MaxBytes // As after many repeats.
	f.offer(first)
	left, stored := f.offer(otlp.Pack([]trace.Record{{ID: trace.SpanID{1}, Name: "new"}})[0])
	if left != 0 || len(stored) != 3 || stored[0].Name != "other" || stored[1].Log == nil || stored[2].Name != "new" {
		t.Errorf("left out %d, stored %+v", left, stored)
	}
}

func TestSpansAreLimitedByCountAndLogsByWeightAlone(t *testing.T) {
	full := traceSize{spans: map[trace.SpanID]int{}, sources: map[*trace.Source]int{}}
	var span trace.Record
	for n := range uint64(MaxSpans + 1) {
		binary.BigEndian.PutUint64(span.ID[:], n)
		if full.add(&span, true) != (n < MaxSpans) {
			t.Fatalf("wrong about span %d", n)
		}
	}
	if !full.add(&trace.Record{}, true) || !full.add(&trace.Record{ID: span.ID, Log: &trace.Log{}}, true) {
		t.Error("a repeat or a log was refused for the count of spans")
	}
	if full.total = MaxBytes - 1000; full.add(&trace.Record{Log: &trace.Log{Body: trace.String(strings.Repeat("x", 1000))}}, true) {
		t.Error("a log took the trace past its weight")
	}
}
