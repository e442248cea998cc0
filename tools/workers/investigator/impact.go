package investigator

import (
	"context"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
)

// rate is how many of some traces are in the incident.
type rate struct{ hit, traces int }

func (r rate) share() float64 { return float64(r.hit) / float64(max(r.traces, 1)) }

// impact is the size of a problem.
type impact struct {
	// traces are all those of the incident.
	traces map[trace.ID]bool
	// before and during are of the workflow's traces before the problem's period and in it.
	// withCauses is of those in the period that meet the causes.
	before, during, withCauses rate
	// users, cost and unpricedCalls are of the incident's traces in the period.
	users         int
	cost          trace.Cost
	unpricedCalls int
}

// measureImpact counts the incident's traces, users and cost, and its rates in the workflow.
func (inv *investigation) measureImpact(ctx context.Context) (err error) {
	m := &inv.impact
	if err := inv.measureIncident(ctx); err != nil {
		return err
	}
	m.before, m.during, err = inv.measureRates(ctx, nil)
	if err == nil && len(inv.found.Causes) > 0 {
		_, m.withCauses, err = inv.measureRates(ctx, inv.causes())
	}
	return err
}

// measureIncident collects the incident's traces, and adds up those in the problem's period.
func (inv *investigation) measureIncident(ctx context.Context) error {
	userField, err := field.Parse("user_id")
	if err != nil {
		return err
	}
	m, period, users := &inv.impact, inv.period(), map[column.Value]bool{}
	*m = impact{traces: map[trace.ID]bool{}}
	err = inv.scan(ctx, inv.filter, nil, func(b *query.Batch) error {
		userColumn, err := b.Column(userField)
		if err != nil {
			return err
		}
		var values []column.Value
		for _, doc := range b.Rows {
			m.traces[b.Part.Trace[doc]] = true
			if start := wire.Time(b.Part.Start[doc]); start < period.Since || start >= period.End() {
				continue
			}
			m.cost += trace.Cost(max(b.Part.Cost[doc], 0))
			if b.Part.HasUnpriced() {
				m.unpricedCalls += int(b.Part.Unpriced[doc])
			}
			values = userColumn.AppendValues(values[:0], doc)
			for _, user := range values {
				users[user] = true
			}
		}
		return nil
	})
	m.users = len(users)
	return err
}

// measureRates returns the incident's rates among the workflow's traces that meet some conditions.
func (inv *investigation) measureRates(ctx context.Context, conditions []fixes.Condition) (before, during rate, err error) {
	period := inv.period()
	err = inv.scan(ctx, index.Filter{}, inv.inWorkflow(conditions...), func(b *query.Batch) error {
		for _, doc := range b.Rows {
			counted, start := &during, wire.Time(b.Part.Start[doc])
			if start < period.Since {
				counted = &before
			} else if start >= period.End() {
				continue
			}
			counted.traces++
			if inv.impact.traces[b.Part.Trace[doc]] {
				counted.hit++
			}
		}
		return nil
	})
	return before, during, err
}
