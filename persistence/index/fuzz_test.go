package index

import (
	"errors"
	"reflect"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

// FuzzSegmentHeader checks that a header is reported as damaged, or can be stored and read again.
func FuzzSegmentHeader(f *testing.F) {
	var b Builder
	b.Text("some words")
	b.End(&Row{Trace: trace.ID{1}, Workflow: "chat", Aggregates: []Aggregate{{Unpriced, "m", Metrics{Count: 2}}}}, nil)
	f.Add(b.Finish("").header)
	f.Fuzz(func(t *testing.T, stored []byte) {
		first, second := &Segment{Version: Version}, &Segment{Version: Version}
		if err := decodeHeader(first, stored); err != nil {
			if !errors.Is(err, persistence.ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		if err := decodeHeader(second, encodeHeader(first)); err != nil || !reflect.DeepEqual(first.Columns, second.Columns) {
			t.Fatalf("%+v came back as %+v, with error %v", first.Columns, second.Columns, err)
		}
	})
}

// FuzzColumnDirectory checks that a directory that is read whole can be stored and read again.
func FuzzColumnDirectory(f *testing.F) {
	encode := func(d *columnDirectory) []byte {
		var c codec
		d.code(&c)
		return c.data
	}
	f.Add(encode(&columnDirectory{column.Spans: {{name: "model", values: 3, block: 1, offset: 200, size: 9}}}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var first, second columnDirectory
		c := codec{data: stored, reading: true}
		first.code(&c)
		if c.truncated {
			return
		}
		second.code(&codec{data: encode(&first), reading: true})
		if !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}
