package verification

import (
	"context"
	"sync"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/detect/triage"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/query/stats"
)

// Figures are a problem's figure while it lasted and since its fix was resolved. Each is nil if no
// trace has it.
type Figures struct {
	// Measure is failure_rate, or a measure of the aggregate tool such as avg(trace_cost_usd).
	Measure string   `json:"measure"`
	Before  *float64 `json:"before"`
	After   *float64 `json:"after"`
}

// Figures returns the figures of the traces behind a result of Verify.
func (m *Meter) Figures(ctx context.Context, fix *fixes.Fix, incident *incidents.Incident, r Result) (Figures, error) {
	if incident.Change != nil {
		if name, isMean := averagedField(incident.Change.Signals[0].Figure); isMean {
			return m.means(ctx, fix, incident, r, name)
		}
	}
	share := func(rate triage.Rate) *float64 {
		return meanOf(stats.Sample{N: float64(rate.Traces), Sum: float64(rate.Failing)})
	}
	return Figures{"failure_rate", share(r.Before), share(triage.RateOf(r.After))}, nil
}

// means returns the means of a field over the traces behind a result, or over their spans.
func (m *Meter) means(ctx context.Context, fix *fixes.Fix, incident *incidents.Incident, r Result, name string) (Figures, error) {
	figure := incident.Change.Signals[0].Figure
	f, err := field.Parse(name)
	if err != nil {
		return Figures{}, err
	}
	where, err := query.Compile(figure.Where...)
	if err != nil {
		return Figures{}, err
	}
	exposed, err := m.rowsWhere(ctx, r.groups...)
	if err != nil {
		return Figures{}, err
	}
	var before, after stats.Sample
	sampleOf := make([]*stats.Sample, m.Len()+1) // By the values of rowOf.
	for _, row := range exposed {
		if t := m.entries[row]; fix.FollowsResolution(t.Start, t.Arrival) {
			sampleOf[row+1] = &after
		} else if r.period.Since <= t.Start && t.Start < r.period.Until {
			sampleOf[row+1] = &before
		}
	}
	var mu sync.Mutex
	add := func(b *query.Batch) error {
		values, err := b.Column(f)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		var buffer []column.Value
		for _, row := range b.Rows {
			doc := row
			if b.Level == column.Spans {
				doc = b.SpanDocs()[row]
			}
			buffer = values.AppendValues(buffer[:0], row)
			if sample := sampleOf[m.rowOf[b.Part.Segment][doc]]; sample != nil && len(buffer) > 0 {
				sample.Add(buffer[0].Number)
			}
		}
		return nil
	}
	err = m.reader.Scan(ctx, query.Selection{Level: f.Level, Where: where, Filter: m.narrow(index.Filter{})}, func() func(*query.Batch) error { return add })
	return Figures{figure.Measure, meanOf(before), meanOf(after)}, err
}

func meanOf(sample stats.Sample) *float64 {
	if sample.N == 0 {
		return nil
	}
	return new(sample.Mean())
}
