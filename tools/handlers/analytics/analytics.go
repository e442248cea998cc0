// Package analytics has the tool that sums up a project's traces over a window. It scans the
// index's columns and reads no span. It imports the tool framework, guard, the workspace,
// persistence and protocol.
package analytics

import (
	"context"
	"time"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/workspace"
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

// scope selects the traces that one call is about.
type scope struct {
	view       workspace.View
	detections *detections.Snapshot
	Window
	labels []analysis.Term
}

// scan calls use with the selected traces of each part of the index.
func (s scope) scan(ctx context.Context, use func(part *index.Part, docs []uint32)) error {
	return s.view.Select(ctx, index.Filter{Labels: s.labels, Bounds: []index.Bound{index.StartsIn(s.From, s.To)}}, use)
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
	view, err := w.View(ctx)
	if err != nil {
		return out, err
	}
	defer view.Close()
	out.ObservedAt, out.IndexComplete = wire.Now(), view.Complete
	s := scope{view: view, Window: Window{in.From, in.To}}
	if s.detections, err = w.Detections.Current(ctx); err != nil {
		return out, err
	}
	if in.Workflow != "" {
		s.labels = []analysis.Term{analysis.Label(analysis.WorkflowField, in.Workflow)}
	}
	err = w.RunGuarded(ctx, guard.Analytics, func() (err error) {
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
	return out, err
}
