package traces

import (
	"slices"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/query/condition"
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

	Where condition.Where `json:"where" doc:"Conditions on any field of list_fields, which must all hold: [{\"field\":\"trace_attributes.tenant\",\"operator\":\"=\",\"value\":\"acme\"}]. Those on span fields must hold on one span."`
}

// indexFilter returns the filters that the index answers from its postings and its segments' headers:
// the names, the detection and the dates. condition has the others.
func (f *Filters) indexFilter(configured *detections.Snapshot) (filter index.Filter, err error) {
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
	if f.From != nil || f.To != nil {
		from, to := tools.ValueOr(f.From, wire.Earliest), tools.ValueOr(f.To, wire.Latest)
		if from > to {
			return filter, fault.Invalid("date_from (%s) is after date_to (%s).", from, to)
		}
		filter.Bounds = append(filter.Bounds, index.StartsIn(from, to))
	}
	return filter, nil
}

// condition returns the condition that the bounds on figures, HasError and Where make together.
func (f *Filters) condition() (*condition.Condition, error) {
	where, err := f.Where.Parse("where")
	if err != nil {
		return nil, err
	}
	rules := slices.Concat(
		between("trace_latency_ms", f.MinDuration, f.MaxDuration),
		between("trace_tokens", f.MinTokens, f.MaxTokens),
		between("error_count", f.MinErrors, nil),
	)
	if f.HasError != nil {
		rules = append(rules, condition.Rule{Field: "has_error", Operator: "=", Value: *f.HasError})
	}
	figures, err := condition.FromRules(rules...)
	if err != nil {
		return nil, err
	}
	cost, err := f.costCondition()
	return condition.And(figures, cost, where), err
}

// costCondition returns the condition on cost_usd, which is 0 in a result where the field
// trace_cost_usd is null.
func (f *Filters) costCondition() (*condition.Condition, error) {
	const name = "trace_cost_usd"
	inRange, err := condition.FromRules(between(name, f.MinCost, f.MaxCost)...)
	if inRange == nil || tools.ValueOr(f.MinCost, 0) > 0 || tools.ValueOr(f.MaxCost, 0) < 0 {
		return inRange, err
	}
	missing, err := condition.FromRules(condition.Rule{Field: name, Operator: "is_empty"})
	return condition.Or(inRange, missing), err
}

// between returns the rules for a field's inclusive bounds, either of which may be nil.
func between(name string, least, most *float64) (rules []condition.Rule) {
	if least != nil {
		rules = append(rules, condition.Rule{Field: name, Operator: ">=", Value: *least})
	}
	if most != nil {
		rules = append(rules, condition.Rule{Field: name, Operator: "<=", Value: *most})
	}
	return rules
}
