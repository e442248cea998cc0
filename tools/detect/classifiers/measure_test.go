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

// BenchmarkDefaults times the four classifiers that judge every trace at ingest.
func BenchmarkDefaults(b *testing.B) {
	traces := loadCorpus(b)
	var r TraceView
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		r.Reset(traces[i%len(traces)])
		for _, c := range All[:4] {
			c.Classify(&r, everySpan)
		}
	}
}
