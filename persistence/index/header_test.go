package index

import (
	"errors"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

func TestAHeaderReadsBackWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anyNumber := func() int64 { return rapid.Int64().Draw(t, "number") }
		var b Builder
		rows := rapid.IntRange(1, 4).Draw(t, "rows")
		for n := range rows {
			b.Text("some words")
			b.End(&Row{
				Trace: trace.ID{byte(n), 15: 1}, Workflow: rapid.String().Draw(t, "workflow"), Start: wire.Time(anyNumber()), Updated: wire.Time(anyNumber()), Tokens: anyNumber(),
				Aggregates: []Aggregate{{Unpriced, "m", Metrics{Count: uint32(anyNumber())}}},
			}, nil)
		}
		pending, got := b.Finish(""), new(Segment)
		if err := decodeHeader(got, pending.header); err != nil || !reflect.DeepEqual(got.Columns, pending.segment.Columns) || !reflect.DeepEqual(got.lastTerms, pending.segment.lastTerms) {
			t.Fatalf("read %+v, %v", got, err)
		}
		cut := pending.header[:rapid.IntRange(0, len(pending.header)-1).Draw(t, "cut")]
		if err := decodeHeader(&Segment{Version: Version}, cut); !errors.Is(err, persistence.ErrDamaged) {
			t.Fatalf("a cut header gave %v", err)
		}
	})
}
