package index

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
)

const benchmarkTraces, benchmarkSpans = 10_000, 100_000

// benchmarkSegments returns a function that builds a segment whose spans have a number, a unique
// id and eight attributes with few values.
func benchmarkSegments() func() *PendingSegment {
	random := rand.New(rand.NewPCG(1, 2))
	ids, names := make([]string, benchmarkSpans), make([]string, 8)
	for n := range ids {
		ids[n] = fmt.Sprintf("call_%016x", random.Uint64())
	}
	for n := range names {
		names[n] = fmt.Sprint("attributes.app.key", n)
	}
	return func() *PendingSegment {
		var b Builder
		for n, id := range ids {
			b.BeginSpan()
			b.SpanValue("latency_ms", column.OfNumber(float64(random.IntN(1e6))/1e3))
			b.SpanValue("attributes.id", column.OfText(id))
			for _, name := range names {
				b.SpanValue(name, column.OfText(ids[n/10%4]))
			}
			if (n+1)%(benchmarkSpans/benchmarkTraces) == 0 {
				b.End(&Row{Trace: trace.NewID()}, nil)
			}
		}
		return b.Finish("")
	}
}

func BenchmarkBuildColumns(b *testing.B) {
	build := benchmarkSegments()
	for b.Loop() {
		build()
	}
}

func BenchmarkMergeColumns(b *testing.B) {
	x := newColumnIndex(b)
	x.must(x.Replace(b.Context(), nil, []*PendingSegment{benchmarkSegments()()}, nil))
	for b.Loop() {
		x.mergeAll()
	}
}

func BenchmarkReadColumn(b *testing.B) {
	x := newColumnIndex(b)
	x.must(x.Replace(b.Context(), nil, []*PendingSegment{benchmarkSegments()()}, nil))
	view := x.view()
	for _, name := range []string{"latency_ms", "attributes.id", "attributes.app.key0"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := view.ReadColumn(&view.Parts[0], column.Spans, name)
				x.must(err)
			}
		})
	}
}
