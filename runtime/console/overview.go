package console

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/tools/handlers/fixes"
)

// maxAttention is how many fixes the overview shows.
const maxAttention = 6

// activeStatuses are those of the fixes that someone has yet to deal with.
var activeStatuses = []string{"draft", "open", "in_progress"}

// analyticsQuery returns the query for one view of get_project_analytics over the page's window.
func (r *pageRequest) analyticsQuery(view string) toolQuery {
	return toolQuery{view, "get_project_analytics", r.Window.bounds(object{"view": view, "granularity": r.Window.granularity()}, "from", "to")}
}

func showOverview(r *pageRequest) error {
	if err := r.choosePeriod(); err != nil {
		return err
	}
	queries := slices.Concat(r.workflowQueries(), r.releaseQueries(r.Window, nil),
		[]toolQuery{r.analyticsQuery("kpis"), r.analyticsQuery("timeseries"), r.analyticsQuery("models")})
	for _, status := range activeStatuses {
		queries = append(queries, r.optionalQuery(status, "triage_list", object{"status": status, "sort": "severity", "limit": maxAttention}))
	}
	if err := r.load(queries...); err != nil {
		return err
	}
	r.Data["attention"], r.Data["tiles"], r.Data["charts"] = r.attention(), r.tiles(), r.overviewCharts()
	r.Data["workflows"], r.Data["spend"] = r.shortened(r.compareWorkflows()), r.shortened(r.modelsByCost())
	return r.render("overview", "Overview")
}

// attention returns the most severe of the active fixes, and how many there are in all.
func (r *pageRequest) attention() object {
	var cards []any
	var total float64
	for _, status := range activeStatuses {
		cards = append(cards, field[[]any](r.Data, status, "triage_cards")...)
		total += field[float64](r.Data, status, "total")
	}
	urgency := func(card any) int {
		return fixes.Urgency(field[string](card, "severity"), field[bool](card, "regressed"))
	}
	slices.SortStableFunc(cards, func(a, b any) int { return cmp.Compare(urgency(b), urgency(a)) })
	return object{"cards": cards[:min(len(cards), maxAttention)], "total": total}
}

// tiles returns the project's main figures, each beside its value in the period before.
func (r *pageRequest) tiles() []comparison {
	current, baseline := field[any](r.Data, "kpis", "data", "current"), field[any](r.Data, "kpis", "data", "baseline")
	tile := func(label, unit string, path ...string) comparison {
		return compareFigures(label, unit, field[any](current, path...), field[any](baseline, path...))
	}
	traces := [2]float64{field[float64](current, "trace_count"), field[float64](baseline, "trace_count")}
	return []comparison{
		tile("Traces", "count", "trace_count"),
		tile("Error rate", "percent", "error_rate").judgedAsRate(traces),
		tile("Median latency", "millis", "latency_ms", "p50").judged(traces),
		tile("95th percentile", "millis", "latency_ms", "p95").judged(traces),
		tile("Cost", "usd", "total_cost_usd").without(field[any](current, "unpriced_llm_calls"), field[any](baseline, "unpriced_llm_calls")),
		tile("Tokens", "count", "total_tokens"),
	}
}

func (r *pageRequest) overviewCharts() []*chart {
	points, marks := field[[]any](r.Data, "timeseries", "data", "points"), r.releaseMarks(r.Window)
	for _, point := range points {
		if field[float64](point, "traceCount") == 0 {
			delete(field[object](point), "averageDurationMs")
			delete(field[object](point), "totalCostUsd")
		}
	}
	plot := func(title, unit, key, measure string) *chart {
		c := newChart(title, unit, r.Window, r.Window.granularity()).addPoints(title, points, key)
		c.Bars, c.Marks, c.TracesURL, c.ExplainURL = unit != "millis", marks, r.Link("traces"), r.explainURL("measure", measure)
		return c
	}
	errors, cost := plot("Traces with errors", "count", "errorCount", "error_rate"), plot("Cost", "usd", "totalCostUsd", "sum(trace_cost_usd)")
	errors.Tone, errors.TracesURL = "bad", r.Link("traces", "has_error", true)
	for n, point := range points {
		cost.Series[0].Texts[n] = formatCost(field[any](point, "totalCostUsd"), field[any](point, "unpricedLlmCalls"))
	}
	if unpriced := field[float64](r.Data, "kpis", "data", "current", "unpriced_llm_calls"); unpriced > 0 {
		cost.Title = "Cost, without " + formatCount(unpriced) + " unpriced"
	}
	return []*chart{plot("Traces", "count", "traceCount", "count"), errors, plot("Average latency", "millis", "averageDurationMs", "avg(trace_latency_ms)"), cost}
}

// modelsByCost returns the rows of the view models, the costliest first, each with a link to its traces.
func (r *pageRequest) modelsByCost() []any {
	rows := field[[]any](r.Data, "models", "data", "rows")
	slices.SortStableFunc(rows, func(a, b any) int {
		return cmp.Compare(field[float64](b, "totalCostUsd"), field[float64](a, "totalCostUsd"))
	})
	for _, item := range rows {
		row := field[object](item)
		row["url"] = r.Link("traces", "model", row["group"])
		if row["group"] == "unknown" { // That is the view's name for no model.
			hasUsage := object{"logic": "OR", "children": []any{rule("llm_call", "=", true), rule("total_tokens", ">", 0)}}
			if field[float64](row, "callCount") > 0 {
				hasUsage = rule("llm_call", "=", true)
			}
			row["url"] = r.Link("traces", "where", []any{rule("model", "in", []any{"unknown", nil}), hasUsage})
		}
	}
	return rows
}

// shortTableRows is how many rows a table of the overview has until all are asked for.
const shortTableRows = 10

// shortened returns the rows that a table shows, and how many it leaves out.
func (r *pageRequest) shortened(rows []any) object {
	shown := len(rows)
	if r.Param("tables") != "whole" {
		shown = min(shown, shortTableRows)
	}
	return object{"rows": rows[:shown], "more": float64(len(rows) - shown)}
}
