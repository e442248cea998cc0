package analytics

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
)

// Buckets cut a window into UTC hours, days, or weeks that start on Monday. The
// first and the last may reach outside it.
type Buckets struct {
	Count int
	first time.Time
	// startOffset is how far into the first bucket the window starts, at from.
	from, startOffset, width int64
}

var widths = map[string]time.Duration{"hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour}

// Buckets divides the window by a granularity of "hour", "day" or "week".
func (w Window) Buckets(granularity string) Buckets {
	// Truncate counts from Go's zero time, which is midnight on a Monday.
	b := Buckets{first: w.From.Go().Truncate(widths[granularity]), from: int64(w.From), width: int64(widths[granularity])}
	b.startOffset = int64(w.From.Go().Sub(b.first))
	b.Count = b.IndexOf(int64(w.To-1)) + 1
	return b
}

// IndexOf returns the index of the bucket that holds a time in the window.
func (b *Buckets) IndexOf(nanos int64) int { return int((nanos - b.from + b.startOffset) / b.width) }

// Date returns a bucket's label: its day, or for hours its full time.
func (b *Buckets) Date(bucket int) string {
	start := b.first.Add(time.Duration(int64(bucket) * b.width))
	if b.width == int64(time.Hour) {
		return wire.At(start).String()
	}
	return start.Format(time.DateOnly)
}

// Series is the result of the timeseries view: totals by date, with empty buckets included.
type Series struct {
	Period Window  `json:"period"`
	Points []Point `json:"points"`
}

// Point sums up the traces of one bucket. ErrorCount counts traces.
type Point struct {
	Date       string  `json:"date"`
	TraceCount int     `json:"traceCount"`
	ErrorCount int     `json:"errorCount"`
	CostUSD    float64 `json:"totalCostUsd"`
	Unpriced   int64   `json:"unpricedLlmCalls"`
	Tokens     float64 `json:"totalTokens"`
	AverageMs  float64 `json:"averageDurationMs"`
}

func (s scope) series(ctx context.Context, granularity string) (Series, error) {
	buckets := s.Buckets(granularity)
	all := make([]sums, buckets.Count)
	err := s.scan(ctx, func(part *index.Part, docs []uint32) {
		for _, doc := range docs {
			all[buckets.IndexOf(part.Start[doc])].addTrace(part.Segment, doc)
		}
	})
	out := Series{Period: s.Window}
	for n, sum := range all {
		out.Points = append(out.Points, Point{buckets.Date(n), sum.traces, sum.failedTraces, sum.usd(), sum.unpriced, sum.tokens.in(1), average(sum.millis(), int64(sum.traces))})
	}
	return out, err
}
