package analytics

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/wire"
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
	durations := histograms.Get().(*histogram)
	defer durations.release()
	var all sums
	var updated int64
	err := s.scan(ctx, func(part *index.Part, docs []uint32) {
		// Locals stay in registers, and slices of one length need one bounds check.
		size := len(part.Trace)
		errors, tokenCounts, costs, updates := part.Errors[:size], part.Tokens[:size], part.Cost[:size], part.Updated[:size]
		unpricedCounts, unpriced := part.Unpriced[:size], int64(0)
		failed, tokens, cost, latest := int64(0), all.tokens, all.cost, updated
		for _, doc := range docs {
			failed += min(errors[doc], 1)
			unpriced += int64(unpricedCounts[doc])
			tokens, cost, latest = tokens.plus(tokenCounts[doc]), cost.plus(costs[doc]), max(latest, updates[doc])
		}
		all.traces, all.failedTraces = all.traces+len(docs), all.failedTraces+int(failed)
		all.tokens, all.cost, updated = tokens, cost, latest
		all.unpriced += unpriced
		durations.count(part.Duration, docs)
	})
	count := all.traces
	out := WindowStats{Window: s.Window, TraceCount: count, ErrorCount: all.failedTraces, Denominator: count, Unpriced: all.unpriced}
	if err != nil || count == 0 {
		return out, err
	}
	values, err := durations.percentiles(count, []int{50, 95, 99}, func(again func(values []int64, docs []uint32)) error {
		return s.scan(ctx, func(part *index.Part, docs []uint32) { again(part.Duration, docs) })
	})
	if err != nil {
		return out, err
	}
	out.Latency = Latency{new(values[0] / 1e6), new(values[1] / 1e6), new(values[2] / 1e6), count}
	out.ErrorRate, out.LastUpdate = new(float64(all.failedTraces)/float64(count)), new(wire.Time(updated))
	out.CostUSD, out.Tokens = new(all.usd()), new(all.tokens.in(1))
	return out, nil
}
