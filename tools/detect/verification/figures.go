package verification

import (
	"context"

	"github.com/callboard/callboard/persistence/changes"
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
		figure := incident.Change.Signals[0].Figure
		if _, isMean := averagedField(figure); isMean {
			return m.means(ctx, fix, figure, r)
		}
	}
	share := func(rate triage.Rate) *float64 {
		return meanOf(stats.Sample{N: float64(rate.Traces), Sum: float64(rate.Failing)})
	}
	return Figures{"failure_rate", share(r.Before), share(triage.RateOf(r.After))}, nil
}

// means returns the means of a change's figure over the traces behind a result.
func (m *Meter) means(ctx context.Context, fix *fixes.Fix, figure changes.Figure, r Result) (Figures, error) {
	values, err := m.values(ctx, figure)
	if err != nil {
		return Figures{}, err
	}
	var before, after stats.Sample
	for _, row := range r.exposed {
		if t := m.entries[row]; fix.FollowsResolution(t.Start, t.Arrival) {
			after = after.Plus(values[row])
		} else if r.period.Since <= t.Start && t.Start < r.period.Until {
			before = before.Plus(values[row])
		}
	}
	return Figures{figure.Measure, meanOf(before), meanOf(after)}, nil
}

// Excess returns how much worse than before a change's leading figure is in each of some rows. It
// returns nil if the figure is not the mean of a field.
func (m *Meter) Excess(ctx context.Context, change *changes.Change, rows []int) ([]float64, error) {
	signal := change.Signals[0]
	if _, isMean := averagedField(signal.Figure); !isMean {
		return nil, nil
	}
	values, err := m.values(ctx, signal.Figure)
	excess := make([]float64, len(rows))
	for n, row := range rows {
		excess[n] = values[row].Mean() - signal.Before
		if signal.Falls {
			excess[n] = -excess[n]
		}
	}
	return excess, err
}

// values returns, for each row, its values of the field that a figure is the mean of. A trace has
// several if the field is a span's.
func (m *Meter) values(ctx context.Context, figure changes.Figure) ([]stats.Sample, error) {
	samples := make([]stats.Sample, m.Len())
	name, _ := averagedField(figure)
	f, err := field.Parse(name)
	if err != nil {
		return samples, err
	}
	where, err := query.Compile(figure.Where...)
	if err != nil {
		return samples, err
	}
	// Segments are visited in parallel, and no two have the same row.
	add := func(b *query.Batch) error {
		values, err := b.Column(f)
		if err != nil {
			return err
		}
		var buffer []column.Value
		for _, row := range b.Rows {
			doc := row
			if b.Level == column.Spans {
				doc = b.SpanDocs()[row]
			}
			buffer = values.AppendValues(buffer[:0], row)
			if at := m.rowOf[b.Part.Segment][doc]; at > 0 && len(buffer) > 0 {
				samples[at-1].Add(buffer[0].Number)
			}
		}
		return nil
	}
	selection := query.Selection{Level: f.Level, Where: where, Filter: m.narrow(index.Filter{})}
	return samples, m.reader.Scan(ctx, selection, func() func(*query.Batch) error { return add })
}

func meanOf(sample stats.Sample) *float64 {
	if sample.N == 0 {
		return nil
	}
	return new(sample.Mean())
}
