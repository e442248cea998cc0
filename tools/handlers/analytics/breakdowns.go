package analytics

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/measure"
)

const maxRows = 100

// Breakdown is the result of a view that groups traces or calls, with a row for each of the
// largest groups.
type Breakdown struct {
	Breakdown  string `json:"breakdown"`
	Period     Window `json:"period"`
	Truncation struct {
		Limit     int  `json:"limit"`
		Truncated bool `json:"truncated"`
	} `json:"truncation"`
	Rows []map[string]any `json:"rows"`
}

// groups has the figures of each group by its name, which is empty for null.
type groups map[string][]float64

// largest returns the names of the groups that fit in a reply, in descending order of the first figure.
func (g groups) largest() []string {
	names := slices.SortedFunc(maps.Keys(g), func(a, b string) int { return cmp.Or(cmp.Compare(g[b][0], g[a][0]), cmp.Compare(a, b)) })
	return names[:min(len(names), maxRows)]
}

const averageColumn = "averageDurationMs"

// breakdowns gives each view the names of its figures, and the function that computes them for at
// least the largest maxRows+1 groups.
var breakdowns = map[string]struct {
	columns []string
	compute func(scope, context.Context) (groups, error)
}{
	"cost":       {[]string{"totalCostUsd", "unpricedLlmCalls", "totalTokens", "traceCount"}, scope.costs},
	"errors":     {[]string{"errorCount", "traceCount"}, scope.errors},
	"time":       {[]string{averageColumn, "totalDurationMs", "traceCount"}, scope.durations},
	"latency":    {[]string{averageColumn, "totalDurationMs", "traceCount"}, scope.durations},
	"tools":      {[]string{"callCount", "errorCount", averageColumn}, scope.tools},
	"models":     {[]string{"callCount", "totalTokens", "totalCostUsd", "unpricedLlmCalls", averageColumn}, scope.models},
	"detections": {[]string{"hitCount", "traceCount"}, scope.hits},
}

func (s scope) breakdown(ctx context.Context, view string) (Breakdown, error) {
	kind := breakdowns[view]
	all, err := kind.compute(s, ctx)
	out := Breakdown{Breakdown: view, Period: s.Window}
	out.Truncation.Limit, out.Truncation.Truncated = maxRows, len(all) > maxRows
	if at := slices.Index(kind.columns, averageColumn); at >= 0 {
		for _, figures := range all {
			figures[at] = roundMillis(figures[at])
		}
	}
	for _, name := range all.largest() {
		row := map[string]any{"group": cmp.Or(name, "unknown")}
		for n, figure := range all[name] {
			row[kind.columns[n]] = figure
		}
		out.Rows = append(out.Rows, row)
	}
	return out, err
}

// largestBy returns the measures of the largest groups of a field, with one more than a reply holds.
func (s scope) largestBy(ctx context.Context, selection query.Selection, field string, measures ...string) (groups, error) {
	result, err := s.aggregate(ctx, selection, []string{field}, measures, maxRows+1)
	all := groups{}
	for _, row := range result.Rows {
		all[row.Keys[0].Text] = row.Values
	}
	return all, err
}

func (s scope) byWorkflow(ctx context.Context, measures ...string) (groups, error) {
	return s.largestBy(ctx, s.selection(column.Traces), "workflow_name", measures...)
}

func (s scope) costs(ctx context.Context) (groups, error) {
	return s.byWorkflow(ctx, "sum(trace_cost_usd)", "sum(unpriced_call_count)", "sum(trace_tokens)", "count")
}

func (s scope) errors(ctx context.Context) (groups, error) {
	all, err := s.byWorkflow(ctx, "sum(error_count)", "sum(has_error)")
	maps.DeleteFunc(all, func(_ string, figures []float64) bool { return figures[0] == 0 })
	return all, err
}

func (s scope) durations(ctx context.Context) (groups, error) {
	return s.byWorkflow(ctx, "avg(trace_latency_ms)", "sum(trace_latency_ms)", "count")
}

func (s scope) tools(ctx context.Context) (all groups, err error) {
	calls := s.selection(column.Spans)
	if calls.Where, err = condition.FromRules(condition.Rule{Field: "tool_name", Operator: "exists"}); err != nil {
		return nil, err
	}
	all, err = s.largestBy(ctx, calls, "tool_name", "count", "error_rate", "avg(latency_ms)")
	for _, figures := range all {
		figures[1] = math.Round(figures[1] * figures[0])
	}
	return all, err
}

// models counts and times each model's calls. Its usage may also be on spans that wrap the calls.
func (s scope) models(ctx context.Context) (groups, error) {
	measures := []string{"count", "sum(total_tokens)", "sum(cost_usd)", "sum(unpriced)", "avg(latency_ms)"}
	const count, tokens, cost, unpriced, latency = 0, 1, 2, 3, 4
	result, err := s.aggregate(ctx, s.selection(column.Spans), []string{"model", "llm_call"}, measures, 0)
	all := groups{}
	for _, row := range result.Rows {
		model, figures := row.Keys[0].Text, row.Values
		if row.Keys[1] != column.OfBool(true) {
			figures[count], figures[latency] = 0, 0
		}
		for n, figure := range all[model] {
			figures[n] = measure.ShortestDecimal(figures[n] + figure)
		}
		if figures[count] > 0 || figures[tokens] > 0 || figures[cost] > 0 || figures[unpriced] > 0 {
			all[model] = figures
		}
	}
	return all, err
}

// hits counts each detection's flagged spans and traces. No field has the number of flagged spans, so
// it reads them from the segments' headers.
func (s scope) hits(ctx context.Context) (groups, error) {
	var mu sync.Mutex
	all := groups{}
	visit := func(b *query.Batch) error {
		part, counts := b.Part, make([][2]float64, len(b.Part.Names))
		for _, doc := range b.Rows {
			for at, to := part.AggregateRange(doc); at < to; at++ {
				if index.Dimension(part.AggregateDimension[at]) == index.Detections {
					counts[part.AggregateName[at]][0] += float64(part.AggregateMetrics[at].Count)
					counts[part.AggregateName[at]][1]++
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for ordinal, count := range counts {
			if d := s.detections.ByKey(part.Names[ordinal]); d != nil && count[1] > 0 {
				for n, earlier := range all[d.Name] {
					count[n] += earlier
				}
				all[d.Name] = count[:]
			}
		}
		return nil
	}
	return all, s.reader.Scan(ctx, s.selection(column.Traces), func() func(*query.Batch) error { return visit })
}

// Facets are the values that a filter can take.
type Facets struct {
	Period Window  `json:"period"`
	Facets []Facet `json:"facets"`
}

// Facet is the commonest values of one field.
type Facet struct {
	Field   string   `json:"field"`
	HasMore bool     `json:"hasMore"`
	Options []Option `json:"options"`
}

// Option is one value, and how many traces have it.
type Option struct {
	Value string `json:"value"`
	Label string `json:"label"`
	Count int    `json:"count"`
}

func (s scope) facets(ctx context.Context) (Facets, error) {
	all, err := s.byWorkflow(ctx, "count")
	facet := Facet{Field: "workflowName", HasMore: len(all) > maxRows}
	for _, name := range all.largest() {
		facet.Options = append(facet.Options, Option{name, name, int(all[name][0])})
	}
	return Facets{s.Window, []Facet{facet}}, err
}
