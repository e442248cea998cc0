package analytics

import (
	"context"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query/aggregate"
)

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
	result, err := s.aggregate(ctx, s.selection(column.Traces), []string{granularity}, []string{
		"count", "sum(has_error)", "sum(trace_cost_usd)", "sum(unpriced_call_count)", "sum(trace_tokens)", "avg(trace_latency_ms)",
	}, 0)
	out, rows := Series{Period: s.Window}, result.Rows
	for _, date := range aggregate.Periods[granularity].Labels(s.From, s.To) {
		point := Point{Date: date}
		if len(rows) > 0 && rows[0].Keys[0].Text == date {
			v := rows[0].Values
			point, rows = Point{date, int(v[0]), int(v[1]), v[2], int64(v[3]), v[4], roundMillis(v[5])}, rows[1:]
		}
		out.Points = append(out.Points, point)
	}
	return out, err
}
