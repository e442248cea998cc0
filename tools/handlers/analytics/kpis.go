package analytics

import (
	"context"
	"sync"
	"time"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
)

// KPIs compare a window with the one of equal length before it.
type KPIs struct {
	Current  WindowStats `json:"current"`
	Baseline WindowStats `json:"baseline"`
}

// WindowStats are the totals of one window. With no traces, all but the counts are null.
type WindowStats struct {
	Window      Window     `json:"window"`
	TraceCount  int        `json:"trace_count"`
	ErrorCount  int        `json:"error_count"`
	ErrorRate   *float64   `json:"error_rate"`
	Denominator int        `json:"error_rate_denominator"`
	Latency     Latency    `json:"latency_ms"`
	CostUSD     *float64   `json:"total_cost_usd"`
	Unpriced    int64      `json:"unpriced_llm_calls"`
	Tokens      *float64   `json:"total_tokens"`
	LastUpdate  *wire.Time `json:"last_record_updated_at"`
}

// Latency is exact percentiles of the traces' durations.
type Latency struct {
	P50     *float64 `json:"p50"`
	P95     *float64 `json:"p95"`
	P99     *float64 `json:"p99"`
	Samples int      `json:"sample_count"`
}

func (s scope) kpis(ctx context.Context) (out KPIs, err error) {
	if out.Current, err = s.windowStats(ctx); err != nil {
		return out, err
	}
	s.Window = Window{s.From.Add(time.Duration(s.From - s.To)), s.From}
	out.Baseline, err = s.windowStats(ctx)
	return out, err
}

func (s scope) windowStats(ctx context.Context) (WindowStats, error) {
	result, err := s.aggregate(ctx, s.selection(column.Traces), nil, []string{
		"count", "sum(has_error)", "sum(trace_cost_usd)", "sum(trace_tokens)",
		"p50(trace_latency_ms)", "p95(trace_latency_ms)", "p99(trace_latency_ms)",
	}, 0)
	if err != nil {
		return WindowStats{}, err
	}
	figures := result.Rows[0].Values
	count, failed, cost, tokens, cuts := figures[0], figures[1], figures[2], figures[3], figures[4:]
	out := WindowStats{Window: s.Window, TraceCount: int(count), ErrorCount: int(failed), Denominator: int(count), Unpriced: result.Unpriced}
	if count == 0 {
		return out, nil
	}
	out.Latency = Latency{&cuts[0], &cuts[1], &cuts[2], int(count)}
	out.ErrorRate, out.CostUSD, out.Tokens = new(failed/count), &cost, &tokens
	updated, err := s.lastUpdate(ctx)
	out.LastUpdate = &updated
	return out, err
}

// lastUpdate returns when the newest span of the selected traces arrived.
func (s scope) lastUpdate(ctx context.Context) (latest wire.Time, err error) {
	var mu sync.Mutex
	visit := func(b *query.Batch) error {
		var updated int64
		for _, doc := range b.Rows {
			updated = max(updated, b.Part.Updated[doc])
		}
		mu.Lock()
		defer mu.Unlock()
		latest = max(latest, wire.Time(updated))
		return nil
	}
	err = s.reader.Scan(ctx, s.selection(column.Traces), func() func(*query.Batch) error { return visit })
	return latest, err
}
