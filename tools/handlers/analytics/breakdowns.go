package analytics

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/callboard/callboard/persistence/index"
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

// column is one column of a breakdown.
type column struct {
	name string
	of   func(*sums) float64
}

func average(total float64, count int64) float64 {
	return math.Round(total/float64(max(count, 1))*1000) / 1000
}

var (
	cost        = column{"totalCostUsd", (*sums).usd}
	unpriced    = column{"unpricedLlmCalls", func(s *sums) float64 { return float64(s.unpriced) }}
	tokens      = column{"totalTokens", func(s *sums) float64 { return s.tokens.in(1) }}
	traceCount  = column{"traceCount", func(s *sums) float64 { return float64(s.traces) }}
	callCount   = column{"callCount", func(s *sums) float64 { return float64(s.calls) }}
	errorCount  = column{"errorCount", func(s *sums) float64 { return float64(s.errors) }}
	callAverage = column{"averageDurationMs", func(s *sums) float64 { return average(s.millis(), s.calls) }}
	durations   = []column{
		{"averageDurationMs", func(s *sums) float64 { return average(s.millis(), int64(s.traces)) }},
		{"totalDurationMs", (*sums).millis}, traceCount,
	}
)

// breakdowns gives each view its columns, of which the first orders the rows. A
// view with a dimension groups its aggregates, and the others group traces by workflow.
var breakdowns = map[string]struct {
	dimension *index.Dimension
	columns   []column
}{
	"cost":       {nil, []column{cost, unpriced, tokens, traceCount}},
	"errors":     {nil, []column{errorCount, {"traceCount", func(s *sums) float64 { return float64(s.failedTraces) }}}},
	"time":       {nil, durations},
	"latency":    {nil, durations},
	"tools":      {new(index.Tools), []column{callCount, errorCount, callAverage}},
	"models":     {new(index.Models), []column{callCount, tokens, cost, unpriced, callAverage}},
	"detections": {new(index.Detections), []column{{"hitCount", callCount.of}, traceCount}},
}

func (s scope) breakdown(ctx context.Context, view string) (Breakdown, error) {
	kind := breakdowns[view]
	all, err := s.group(ctx, kind.dimension)
	switch view {
	case "errors":
		maps.DeleteFunc(all, func(_ string, s *sums) bool { return s.errors == 0 })
	case "models":
		if err == nil {
			err = s.addUnpriced(ctx, all)
		}
	case "detections":
		byKey := all
		all = groups{}
		for key, hits := range byKey {
			if d := s.detections.ByKey(key); d != nil {
				all[d.Name] = hits
			}
		}
	}
	out := Breakdown{Breakdown: view, Period: s.Window}
	out.Truncation.Limit, out.Truncation.Truncated = maxRows, len(all) > maxRows
	for _, name := range all.largest(kind.columns[0]) {
		row := map[string]any{"group": cmp.Or(name, "unknown")}
		for _, f := range kind.columns {
			row[f.name] = f.of(all[name])
		}
		out.Rows = append(out.Rows, row)
	}
	return out, err
}

// group sums the selected traces by workflow if the dimension is nil, and otherwise their
// aggregates of that dimension by name.
func (s scope) group(ctx context.Context, dimension *index.Dimension) (groups, error) {
	all := groups{}
	return all, s.scan(ctx, func(part *index.Part, docs []uint32) {
		named := all.lookupIn(part)
		for _, doc := range docs {
			if dimension == nil {
				named(part.Workflow[doc]).addTrace(part.Segment, doc)
				continue
			}
			for at, to := part.AggregateRange(doc); at < to; at++ {
				if index.Dimension(part.AggregateDimension[at]) == *dimension {
					named(part.AggregateName[at]).addTally(&part.AggregateMetrics[at])
				}
			}
		}
	})
}

// addUnpriced gives each model's group its count of unpriced calls, at all providers.
func (s scope) addUnpriced(ctx context.Context, models groups) error {
	byProvider, err := s.group(ctx, new(index.Unpriced))
	for name, sum := range byProvider {
		if _, model := index.SplitUnpricedName(name); models[model] != nil {
			models[model].unpriced += sum.calls
		}
	}
	return err
}

// largest returns the names of the groups that fit in a reply, in order.
func (g groups) largest(by column) []string {
	type ranked struct {
		name string
		size float64
	}
	all := make([]ranked, 0, len(g))
	for name, s := range g {
		all = append(all, ranked{name, by.of(s)})
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.name, b.name)) })
	var names []string
	for _, r := range all[:min(len(all), maxRows)] {
		names = append(names, r.name)
	}
	return names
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
	all, err := s.group(ctx, nil)
	facet := Facet{Field: "workflowName", HasMore: len(all) > maxRows}
	for _, name := range all.largest(traceCount) {
		facet.Options = append(facet.Options, Option{name, name, all[name].traces})
	}
	return Facets{s.Window, []Facet{facet}}, err
}
