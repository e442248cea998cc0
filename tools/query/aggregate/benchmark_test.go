package aggregate_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	. "github.com/callboard/callboard/tools/toolstest"
)

// addSegment indexes the columns of 8,000 traces of five spans, without storing any span.
func addSegment(b *testing.B, p *Project, random *rand.Rand) {
	var builder index.Builder
	name := func(prefix string, count int) column.Value {
		return column.OfText(fmt.Sprint(prefix, random.IntN(count)))
	}
	duration := func() time.Duration { return time.Duration(1e6*math.Exp(random.NormFloat64())) * time.Microsecond }
	for range 8000 {
		builder.TraceValue("trace_attributes.tenant", name("tenant-", 20))
		for span := range 5 {
			builder.BeginSpan()
			builder.SpanValue("attributes.document", name("document-", 10_000))
			builder.SpanValue("latency_ms", column.OfNumber(wire.Millis(duration())))
			if span%2 == 1 {
				builder.SpanValue("model", name("model-", 5))
				builder.SpanValue("total_tokens", column.OfNumber(float64(random.IntN(5000))))
				builder.SpanValue("cost_usd", column.OfNumber(trace.Cost(random.IntN(1e7)).USD()))
			}
		}
		row := index.Row{Workflow: name("workflow-", 6).Text, Updated: wire.Now(), Duration: duration(), Tokens: 100, Cost: 1000}
		row.Start = row.Updated.Add(-time.Duration(random.Int64N(int64(6 * 24 * time.Hour))))
		binary.BigEndian.PutUint64(row.Trace[:], random.Uint64())
		builder.End(&row, index.Vector{})
	}
	if err := p.Index.Replace(b.Context(), nil, []*index.PendingSegment{builder.Finish("")}, nil); err != nil {
		b.Fatal(err)
	}
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkAMillionSpans(b *testing.B) {
	p, random := New(b), rand.New(rand.NewPCG(1, 2))
	for range 25 {
		addSegment(b, p, random)
	}
	run := func(name, tool string, arguments Args) {
		b.Run(name, func(b *testing.B) {
			Has(b, p.Call(tool, arguments), Args{"index_complete": true})
			before := processorTime(b)
			for b.Loop() {
				p.Call(tool, arguments)
			}
			b.ReportMetric(float64(processorTime(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
	for _, groupBy := range [][]string{{"model", "trace_attributes.tenant"}, {"attributes.document"}} {
		for _, measures := range [][]string{{"count", "sum(total_tokens)", "sum(cost_usd)"}, {"p95(latency_ms)", "count"}} {
			run(groupBy[0]+"/"+measures[0], "aggregate", Args{"rows": "spans", "group_by": groupBy, "measures": measures})
		}
	}
	for _, view := range []string{"kpis", "cost", "timeseries"} {
		run(view, "get_project_analytics", Args{"view": view, "from": wire.Now().Add(-7 * 24 * time.Hour), "to": wire.Now()})
	}
}
