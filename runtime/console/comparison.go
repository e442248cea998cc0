package console

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	// A change is coloured as good or bad only if it is at least minRelativeChange, and both periods
	// have minJudgedTraces. A rate must instead differ by minZScore standard errors.
	minRelativeChange = 0.2
	minJudgedTraces   = 20
	minZScore         = 2.0
	// rateOffset is added to two rates before they are divided, so that a rise from zero has a size.
	rateOffset = 0.01
)

// comparison is a figure beside its value in the period before, for the template "change".
type comparison struct {
	Label, Value, Before string
	// Change is empty if either value is unknown. Tone is "good", "bad" or empty.
	Change, Tone string

	now, before float64
	// worsening is the logarithm of the factor by which a figure with the tone "bad" rose.
	worsening float64
}

func compareFigures(label, unit string, now, before any) comparison {
	c := comparison{Label: label, Value: formatIn(unit, now), Before: formatIn(unit, before), now: field[float64](now), before: field[float64](before)}
	switch {
	case now == nil || before == nil:
	case c.Value == c.Before:
		c.Change = "No change"
	case c.now < c.before:
		c.Change = "▼ " + formatPercent(1-c.now/c.before)
	case c.before == 0:
		c.Change = "▲"
	default:
		c.Change = "▲ " + formatPercent(c.now/c.before-1)
	}
	return c
}

// without returns a comparison of costs that says how many unpriced calls each leaves out.
func (c comparison) without(unpriced, unpricedBefore any) comparison {
	if field[float64](unpriced) > 0 {
		c.Value = formatCost(c.now, unpriced)
	}
	if field[float64](unpricedBefore) > 0 {
		c.Before = formatCost(c.before, unpricedBefore)
	}
	if c.now == 0 && field[float64](unpriced) > 0 || c.before == 0 && field[float64](unpricedBefore) > 0 {
		c.Change, c.Tone, c.worsening = "", "", 0 // An unknown cost has not changed from or to zero.
	}
	return c
}

// judged returns the comparison with a tone, given the number of traces now and before.
func (c comparison) judged(traces [2]float64) comparison {
	if c.Change == "" || c.before == 0 || min(traces[0], traces[1]) < minJudgedTraces || math.Abs(c.now/c.before-1) < minRelativeChange {
		return c
	}
	return c.toned(c.now / c.before)
}

// judgedAsRate is judged for a share of the traces.
func (c comparison) judgedAsRate(traces [2]float64) comparison {
	pooled := (c.now*traces[0] + c.before*traces[1]) / (traces[0] + traces[1])
	standardError := math.Sqrt(pooled * (1 - pooled) * (1/traces[0] + 1/traces[1]))
	if c.Change == "" || c.now == c.before || math.Abs(c.now-c.before) < minZScore*standardError {
		return c
	}
	return c.toned((c.now + rateOffset) / (c.before + rateOffset))
}

func (c comparison) toned(factor float64) comparison {
	c.Tone = "good"
	if factor > 1 {
		c.Tone, c.worsening = "bad", math.Log(factor)
	}
	return c
}

// maxWorkflows is how many workflows the overview compares. They are the busiest.
const maxWorkflows = 1000

// workflowQueries returns the queries that compareWorkflows needs.
func (r *pageRequest) workflowQueries() []toolQuery {
	byWorkflow := func(name string, w window) toolQuery {
		return r.aggregateQuery(name, w, object{"group_by": []string{"workflow_name"}, "limit": maxWorkflows, "measures": []string{
			"count", "error_rate", "p95(trace_latency_ms)", "avg(trace_cost_usd)", "sum(trace_cost_usd)", "sum(unpriced_call_count)",
		}})
	}
	return []toolQuery{byWorkflow("now", r.Window), byWorkflow("before", r.Window.before())}
}

// workflowRow is a workflow's figures against those of the period before.
type workflowRow struct {
	Name, URL, ErrorsURL, Cost            string
	Traces, Errors, Latency, CostPerTrace comparison
}

func (w workflowRow) worsening() float64 {
	return w.Errors.worsening + w.Latency.worsening + w.CostPerTrace.worsening
}

// compareWorkflows returns a workflowRow for each workflow. Those that got worse by most are first,
// and then those that fail most often.
func (r *pageRequest) compareWorkflows() (rows []any) {
	const name, count, errorRate, latency, meanCost, cost, unpriced = 0, 1, 2, 3, 4, 5, 6
	earlier := map[string][]any{}
	for _, row := range rowsOf(r.Data["before"]) {
		earlier[textOf(row[name])] = row
	}
	for _, now := range rowsOf(r.Data["now"]) {
		before, existed := earlier[textOf(now[name])]
		if !existed {
			before = make([]any, len(now))
		}
		figure := func(column int, unit string) comparison { return compareFigures("", unit, now[column], before[column]) }
		traces, filter := [2]float64{field[float64](now[count]), field[float64](before[count])}, workflowFilter(now[name])
		rows = append(rows, workflowRow{
			Name: cmp.Or(textOf(now[name]), "No workflow"), Cost: formatCost(now[cost], now[unpriced]),
			URL: r.Link("traces", filter...), ErrorsURL: r.Link("traces", append(filter, "has_error", true)...),
			Traces: figure(count, "count"), Errors: figure(errorRate, "percent").judgedAsRate(traces),
			Latency: figure(latency, "millis").judged(traces), CostPerTrace: figure(meanCost, "usd").judged(traces),
		})
	}
	slices.SortStableFunc(rows, func(x, y any) int {
		a, b := field[workflowRow](x), field[workflowRow](y)
		return cmp.Or(cmp.Compare(b.worsening(), a.worsening()), cmp.Compare(b.Errors.now, a.Errors.now))
	})
	return rows
}

// workflowFilter returns the parameter of the traces page that selects a workflow.
func workflowFilter(name any) []any {
	if text := field[string](name); text != "" && strings.TrimSpace(text) == text {
		return []any{"workflow_name", text}
	}
	return []any{"where", groupRule("workflow_name", name)}
}
