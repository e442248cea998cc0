package fixes

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/callboard/callboard/persistence/changes"
	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/aggregate"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// A chart starts before the onset by half the time that the problem has lasted, and by at
	// least minChartLead. It is no longer than maxChartSpan, and by the hour up to maxHourlySpan.
	minChartLead  = 24 * time.Hour
	maxChartSpan  = 366 * 24 * time.Hour
	maxHourlySpan = 72 * time.Hour
)

// chartOutput is a fix's figure over time. It is empty if the fix has neither an incident nor a workflow.
type chartOutput struct {
	// Measure is failure_rate, or a measure of the aggregate tool.
	Measure string     `json:"measure"`
	From    wire.Time  `json:"from"`
	To      wire.Time  `json:"to"`
	Period  string     `json:"period"`
	Onset   *wire.Time `json:"onset"`
	// Rows are pairs of a period's label and its figure.
	Rows [][]any `json:"rows"`
}

// figureQuery says how to compute a fix's figure. If failing is set, the figure is the share of
// the selected traces that pass it.
type figureQuery struct {
	selection query.Selection
	measure   string
	failing   *index.Filter
}

// chart implements the chart_fix operation.
func chart(ctx context.Context, call tools.Call, in FixRef) (chartOutput, error) {
	return readFix(ctx, call, in.ID, func(r *reader, fix *stored.Fix) (out chartOutput, err error) {
		if err := r.loadIncidents(ctx); err != nil {
			return out, err
		}
		traces, err := query.On(ctx, r.w, workspace.View{View: r.view, Complete: true})
		if err != nil {
			return out, err
		}
		q := figureQuery{selection: query.Selection{Filter: index.Filter{Labels: workflowLabels(fix)}}, measure: "error_rate"}
		first, last := fix.CreatedAt, wire.Now()
		if covered := r.incidents.OfFix(fix); len(covered) > 0 {
			first = cmp.Or(fix.Onset, covered[0].First)
			out.Onset = &first
			last = min(last, max(covered[0].Last, fix.ResolvedAt).Add(stored.WatchWindow))
			if q, err = r.figureOf(ctx, traces, covered[0], q.selection); err != nil {
				return out, err
			}
		} else if workflowLabels(fix) == nil {
			return out, nil
		}
		out.To = max(last, first).Add(time.Millisecond)
		out.From = max(first.Add(-max(minChartLead, last.Sub(first)/2)), out.To.Add(-maxChartSpan))
		out.Period = "day"
		if out.To.Sub(out.From) <= maxHourlySpan {
			out.Period = "hour"
		}
		q.selection.From, q.selection.To = out.From, out.To
		out.Measure, out.Rows, err = q.run(ctx, traces, out.Period)
		return out, err
	})
}

// figureOf returns the query for an incident's figure, given the selection of its workflow's traces.
func (r *reader) figureOf(ctx context.Context, traces *query.Reader, incident *incidents.Incident, workflow query.Selection) (q figureQuery, err error) {
	q = figureQuery{workflow, "count", new(index.Filter)}
	if incident.Change == nil {
		*q.failing, err = r.incidents.Filter(ctx, incident)
		return q, err
	}
	always := *incident.Change
	always.Period, always.Earlier = changes.Period{Since: wire.Earliest}, nil
	figure := always.Signals[0].Figure
	if q.selection.Where, err = query.Compile(figure.Where...); err != nil {
		return q, err
	}
	if q.selection.Filter, err = traces.ChangeFilter(ctx, &always, false); err != nil {
		return q, err
	}
	if figure.Measure == "count" {
		*q.failing, err = traces.ChangeFilter(ctx, &always, true)
		return q, err
	}
	q.measure, q.failing = figure.Measure, nil
	if figure.Rows == "spans" {
		q.selection.Level = column.Spans
	}
	return q, nil
}

// run returns the name of the figure, and its value in each period that has one.
func (q figureQuery) run(ctx context.Context, traces *query.Reader, period string) (measure string, rows [][]any, err error) {
	byPeriod := func(selection query.Selection) ([]aggregate.Row, error) {
		parsed, err := aggregate.Parse(selection, []string{period}, []string{q.measure}, "")
		if err != nil {
			return nil, err
		}
		result, err := aggregate.Run(ctx, traces, parsed)
		return result.Rows, err
	}
	all, err := byPeriod(q.selection)
	measure = q.measure
	if err == nil && q.failing != nil {
		var failing []aggregate.Row
		failing, err = byPeriod(query.Selection{From: q.selection.From, To: q.selection.To, Filter: *q.failing})
		counts := map[column.Value]float64{}
		for _, row := range failing {
			counts[row.Keys[0]] = row.Values[0]
		}
		for _, row := range all {
			row.Values[0] = math.Min(1, counts[row.Keys[0]]/row.Values[0])
		}
		measure = "failure_rate"
	}
	for _, row := range all {
		rows = append(rows, row.Cells())
	}
	return measure, rows, err
}
