package spans

import (
	"errors"
	"reflect"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

func TestDecodedFollowsATraceUntilItsChunksAreReplaced(t *testing.T) {
	f, id := newFixture(t), trace.ID{1}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// add stores a span, and returns a snapshot of the store with the trace's header in it.
	add := func(span byte) (*persistence.Snapshot, Header) {
		_, err := f.Append(t.Context(), otlp.Pack([]trace.Record{{TraceID: id, ID: trace.SpanID{span}, Name: "step"}}), wire.Earliest)
		must(err)
		snapshot, err := f.store.Snapshot(t.Context(), f.project.Slot())
		must(err)
		t.Cleanup(func() { snapshot.Close() })
		header, err := ReadHeader(snapshot, f.project, id)
		must(err)
		return snapshot, header
	}
	var decoded Decoded
	agrees := func(r persistence.Reader, header Header) {
		t.Helper()
		got, err := decoded.Read(t.Context(), r, f.project, id, header)
		must(err)
		want, err := ReadRecords(t.Context(), r, f.project, id, header)
		must(err)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	agrees(add(1))
	older, olderHeader := add(2)
	newer, newerHeader := add(3)
	agrees(newer, newerHeader)
	agrees(older, olderHeader)

	// A trace at its limit loses its chunks, and keeps its first arrival.
	must(f.store.ForTenant(f.project).Update(t.Context(), func(b *persistence.Batch) error {
		b.DeletePrefix(chunkPrefix(f.project, id, newerHeader))
		return nil
	}))
	rewritten, header := add(4)
	if _, err := decoded.Read(t.Context(), rewritten, f.project, id, header); !errors.Is(err, ErrRewritten) {
		t.Fatalf("after a rewrite, got %v", err)
	}
	decoded = Decoded{}
	agrees(rewritten, header)
	if _, err := decoded.Read(t.Context(), older, f.project, id, olderHeader); !errors.Is(err, ErrRewritten) {
		t.Fatalf("from before the rewrite, got %v", err)
	}
}
