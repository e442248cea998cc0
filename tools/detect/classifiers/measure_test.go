package classifiers

import (
	"bufio"
	"flag"
	"os"
	"testing"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
)

var corpus = flag.String("traces", "", "a file of OTLP/JSON requests, one a line, to measure the classifiers on")

func loadCorpus(tb testing.TB) (traces []*trace.Trace) {
	if *corpus == "" {
		tb.Skip("no -traces file")
	}
	file, err := os.Open(*corpus)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		chunks, _, err := otlp.Traces.Split(lines.Bytes(), otlp.JSON)
		if err != nil {
			tb.Fatal(err)
		}
		for _, chunk := range chunks {
			records, err := otlp.Unpack(chunk.Data, nil)
			if err != nil {
				tb.Fatal(err)
			}
			traces = append(traces, trace.Assemble(chunk.Trace, records, nil))
		}
	}
	if err := lines.Err(); err != nil {
		tb.Fatal(err)
	}
	return traces
}

// BenchmarkFlagged reports how many of the traces each classifier flags, and with -v which.
func BenchmarkFlagged(b *testing.B) {
	traces := loadCorpus(b)
	for _, c := range All {
		flagged := 0
		for _, t := range traces {
			if finding := c.Classify(&TraceView{Trace: t}, everySpan); finding.Score >= threshold {
				if flagged++; testing.Verbose() {
					b.Logf("%s %s %.2f %s: %q", t.ID, c.Slug, finding.Score, finding.Reason, finding.Excerpt)
				}
			}
		}
		b.ReportMetric(float64(flagged), c.Slug)
	}
	b.ReportMetric(float64(len(traces)), "traces")
}

// BenchmarkDefaults times each classifier that judges every trace at ingest, together with those
// before it, since they share work.
func BenchmarkDefaults(b *testing.B) {
	traces := loadCorpus(b)
	var defaults []Classifier
	for _, c := range All {
		if c.Slug == "refusals" {
			continue
		}
		defaults = append(defaults, c)
		b.Run("through_"+c.Slug, func(b *testing.B) {
			var r TraceView
			spans := 0
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				r.Reset(traces[i%len(traces)])
				for _, c := range defaults {
					c.Classify(&r, everySpan)
				}
				spans += len(r.Spans)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(spans), "ns/span")
		})
	}
}
