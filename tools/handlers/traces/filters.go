package traces

import (
	"math"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// Filters narrow a search. Names are exact but for case, and bounds are inclusive.
type Filters struct {
	Workflow    string `json:"workflow_name" doc:"Exact, ignoring case, as are the other names."`
	Framework   string `json:"framework"`
	Model       string `json:"model"`
	Environment string `json:"environment"`
	Session     string `json:"session_id"`
	User        string `json:"user_id"`
	Tag         string `json:"tag"`
	Tool        string `json:"tool_name"`
	Version     string `json:"version" doc:"The sender's service.version."`
	Detection   string `json:"detection_name" doc:"Traces that this detection has flagged. Its slug or display name."`

	MinDuration *float64 `json:"min_duration" doc:"Milliseconds. All bounds are inclusive."`
	MaxDuration *float64 `json:"max_duration" doc:"Milliseconds."`
	MinTokens   *float64 `json:"min_tokens"`
	MaxTokens   *float64 `json:"max_tokens"`
	MinCost     *float64 `json:"min_cost" doc:"US dollars."`
	MaxCost     *float64 `json:"max_cost" doc:"US dollars."`
	MinErrors   *float64 `json:"min_errored_spans"`
	HasError    *bool    `json:"has_error"`

	From *wire.Time `json:"date_from" doc:"ISO 8601. Traces that start at or after it."`
	To   *wire.Time `json:"date_to" doc:"ISO 8601. Traces that start before it."`
}

// compile converts the filters to the index's form.
func (f *Filters) compile(configured *detections.Snapshot) (filter index.Filter, err error) {
	if f.Detection != "" {
		d, err := configured.ByName(f.Detection)
		if err != nil {
			return filter, err
		}
		filter.Aggregates = []index.AggregateKey{{Dimension: index.Detections, Name: d.Key()}}
	}
	for _, label := range [...][2]string{
		{analysis.SessionField, f.Session}, {analysis.UserField, f.User}, {analysis.TagField, f.Tag}, {analysis.ToolField, f.Tool},
		{analysis.WorkflowField, f.Workflow}, {analysis.ModelField, f.Model}, {analysis.VersionField, f.Version},
		{analysis.FrameworkField, f.Framework}, {analysis.EnvironmentField, f.Environment},
	} {
		if label[1] != "" {
			filter.Labels = append(filter.Labels, analysis.Label(label[0], label[1]))
		}
	}
	bound := func(field index.Field, least, most *float64, unit float64) {
		if least != nil || most != nil {
			filter.Bounds = append(filter.Bounds, index.Bound{Field: field, Min: scaled(least, unit, math.MinInt64), Max: scaled(most, unit, math.MaxInt64)})
		}
	}
	bound(index.Duration, f.MinDuration, f.MaxDuration, 1e6)
	bound(index.Tokens, f.MinTokens, f.MaxTokens, 1)
	bound(index.Cost, f.MinCost, f.MaxCost, 1e9)
	bound(index.Errors, f.MinErrors, nil, 1)
	if f.HasError != nil && *f.HasError {
		bound(index.Errors, new(1.0), nil, 1)
	} else if f.HasError != nil {
		bound(index.Errors, nil, new(0.0), 1)
	}
	if f.From != nil || f.To != nil {
		from, to := tools.ValueOr(f.From, wire.Earliest), tools.ValueOr(f.To, wire.Latest)
		if from > to {
			return filter, fault.Invalid("date_from (%s) is after date_to (%s).", from, to)
		}
		filter.Bounds = append(filter.Bounds, index.StartsIn(from, to))
	}
	return filter, nil
}

// scaled converts a bound to a column's unit.
func scaled(value *float64, unit float64, absent int64) int64 {
	if value == nil {
		return absent
	}
	const limit = 1 << 62
	return int64(max(-limit, min(math.Round(*value*unit), limit)))
}
