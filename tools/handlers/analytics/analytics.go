// Package analytics has the tool that sums up a project's traces over a window. Its views are
// fixed queries of the aggregate package. It imports the tool framework, guard, the query engine, the
// workspace, persistence and protocol.
package analytics

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/query"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{
		Name: "get_project_analytics", Title: "Read analytics", Scopes: directory.ReadAnalytics,
		Description: "Exact totals for the traces that start in a window of at most 30 days. " +
			"kpis gives counts, the error rate, latency percentiles, cost and tokens, beside the same for the window before. " +
			"cost, errors, time and latency break them down by workflow; tools, models and detections by name; timeseries by date. " +
			"Durations are in milliseconds and costs in US dollars. A cost leaves out the unpriced calls counted beside it. " +
			"For any other filter, grouping or percentile, use aggregate, if it is listed. " +
			"Next, use search_traces to see the traces behind a figure.",
	}, Get),
}

const longestWindow = 30 * 24 * time.Hour

// Input is the arguments of get_project_analytics.
type Input struct {
	From        wire.Time `json:"from" required:"true" doc:"ISO 8601, included."`
	To          wire.Time `json:"to" required:"true" doc:"ISO 8601, excluded."`
	View        string    `json:"view" enum:"kpis,cost,errors,time,latency,tools,models,detections,workflows,timeseries" default:"kpis"`
	Workflow    string    `json:"workflow_name" doc:"Count this workflow alone. Exact, ignoring case."`
	Granularity string    `json:"granularity" enum:"hour,day,week" default:"day" doc:"For timeseries. Buckets are UTC, and a week starts on Monday."`
}

// Output is the result of get_project_analytics.
type Output struct {
	ProjectID   ident.ID  `json:"project_id"`
	Workflow    *string   `json:"workflow_name"`
	View        string    `json:"view"`
	EntityLevel string    `json:"entity_level"`
	Interval    string    `json:"interval"`
	ObservedAt  wire.Time `json:"observed_at"`
	// Whether senders have more to send cannot be known, so these two are null.
	IngestionComplete  *bool      `json:"ingestion_complete"`
	IngestionWatermark *wire.Time `json:"ingestion_watermark"`
	Readiness          string     `json:"readiness"`
	IndexComplete      bool       `json:"index_complete"`
	// Data is a KPIs, a Breakdown, a Facets or a Series, by the view.
	Data any `json:"data"`
}

// Window is the half-open time range [From, To).
type Window struct {
	From wire.Time `json:"from"`
	To   wire.Time `json:"to"`
}

// Get implements the get_project_analytics tool.
func Get(ctx context.Context, call tools.Call, in Input) (Output, error) {
	w := call.Workspace
	out := Output{
		ProjectID: w.ID, Workflow: wire.OrNull(in.Workflow), View: in.View,
		EntityLevel: "trace", Interval: "[from,to)", Readiness: "persisted_records_only",
	}
	if in.To <= in.From {
		return out, fault.Invalid("The window is empty: to (%s) must be after from (%s).", in.To, in.From)
	}
	if in.To > in.From.Add(longestWindow) {
		return out, fault.Invalid("The window from %s to %s is over the limit of 30 days. Ask for it in parts.", in.From, in.To)
	}
	open := w.View
	if in.View == "tools" || in.View == "models" { // Only these need the columns of spans.
		open = w.ColumnView
	}
	view, err := open(ctx)
	if err != nil {
		return out, err
	}
	defer view.Close()
	s := scope{Window: Window{in.From, in.To}}
	if s.reader, err = query.On(ctx, w, view); err != nil {
		return out, err
	}
	if s.detections, err = w.Detections.Current(ctx); err != nil {
		return out, err
	}
	if in.Workflow != "" {
		s.filter.Labels = []analysis.Term{analysis.Label(analysis.WorkflowField, in.Workflow)}
	}
	err = w.Breakers.Guard(ctx, guard.Analytics, func() (err error) {
		switch in.View {
		case "kpis":
			out.Data, err = s.kpis(ctx)
		case "workflows":
			out.Data, err = s.facets(ctx)
		case "timeseries":
			out.Data, err = s.series(ctx, in.Granularity)
		default:
			out.Data, err = s.breakdown(ctx, in.View)
		}
		return err
	})
	out.ObservedAt, out.IndexComplete = wire.Now(), s.reader.Complete()
	return out, err
}
