package explain

import (
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/explain/causes"
)

// Answer is an explanation. Its JSON is the reply of explain_difference.
type Answer struct {
	Selection Side `json:"selection"`
	Baseline  Side `json:"baseline"`
	// Causes hold together, and the strongest is first. With a measure they are those of the main part.
	Causes []Cause `json:"causes"`
	// Alternatives each fit about as well as one of the causes.
	Alternatives []Cause `json:"alternatives,omitempty"`
	// Began and Ended are nil unless the problem began, or ended, within the rows' time.
	Began *wire.Time `json:"began"`
	Ended *wire.Time `json:"ended"`
	// Parts is nil unless the question has a measure that both sides have a value of.
	Parts *Parts `json:"difference,omitzero"`

	// Overlap is how many rows met the conditions of both sides. They count for the smaller side.
	Overlap int `json:"-"`
	// SkippedFields is how many fields were not looked at, for want of memory.
	SkippedFields int `json:"-"`
}

// Side is the number of a side's rows, and their measure, which is nil if there is none.
type Side struct {
	Count int      `json:"count"`
	Value *float64 `json:"value"`
}

// Cause is a condition, with the part of the selection and the part of the baseline that meet it.
type Cause struct {
	condition.Rule
	AffectedShare float64 `json:"affected_share"`
	BaselineShare float64 `json:"baseline_share"`
}

// Parts divides the difference of a measure, in the measure's own unit. See causes.Decomposition.
type Parts struct {
	Total  *float64 `json:"total"`
	Within *float64 `json:"within_groups"`
	Mix    *float64 `json:"mix"`
	Volume *float64 `json:"volume,omitzero"`
	// Main is "within_groups" or "mix", or "chance" if neither is beyond chance.
	Main      string   `json:"main"`
	GroupedBy []string `json:"grouped_by"`
	// Segment compares the sides among the rows that meet the causes.
	Segment *Segment `json:"segment,omitzero"`
	// LesserCauses are those of the part that is not the main one.
	LesserCauses []Cause `json:"lesser_causes,omitempty"`
}

// Segment is the two sides, limited to some rows.
type Segment struct {
	Selection Side `json:"selection"`
	Baseline  Side `json:"baseline"`
}

// Where returns the condition that all the causes hold, or nil if there are none.
func (a *Answer) Where() (*condition.Condition, error) {
	rules := make([]condition.Rule, len(a.Causes))
	for n, cause := range a.Causes {
		rules[n] = cause.Rule
	}
	return condition.FromRules(rules...)
}

// describeFinding puts the comparison's finding in the answer.
func (c *comparison) describeFinding(answer *Answer) {
	answer.Causes, answer.Alternatives = c.describeCauses(c.finding.Causes), nil
	answer.Began, answer.Ended = c.finding.Began, c.finding.Ended
	for _, cause := range c.finding.Causes {
		single := slices.DeleteFunc(slices.Clone(cause.Alternatives), func(other causes.Cause) bool {
			listed := slices.ContainsFunc(answer.Alternatives, func(c Cause) bool { return c.Field == other.Field.Name })
			// An absence within a step takes two conditions, so it cannot stand for one cause.
			return listed || other.Step != nil
		})
		answer.Alternatives = append(answer.Alternatives, c.describeCauses(single)...)
	}
}

// describeCauses returns the conditions of some causes. Those that only name a step come last.
func (c *comparison) describeCauses(found []causes.Cause) (described []Cause) {
	for _, cause := range found {
		rule := condition.Rule{Field: cause.Field.Name, Operator: cause.Operator}
		values := make([]any, len(cause.Values))
		for n, value := range cause.Values {
			values[n], rule.Value = value.Any(), value.Any()
		}
		if cause.Operator == causes.In {
			rule.Value = values
		}
		described = append(described, c.withShares(rule, cause.Rows))
	}
	for _, cause := range found {
		if step := cause.Step; step != nil && !slices.ContainsFunc(described, func(other Cause) bool { return other.Field == step.Field }) {
			described = append(described, c.withShares(condition.Rule{Field: step.Field, Operator: causes.Equal, Value: step.Value.Any()}, step.Rows))
		}
	}
	return described
}

func (c *comparison) withShares(rule condition.Rule, rows *bitset.BitSet) Cause {
	affected, baseline := c.table.Shares(rows)
	round := func(share float64) float64 { return math.Round(share*1e6) / 1e6 }
	return Cause{rule, round(affected), round(baseline)}
}

func (c *comparison) describeParts(d *causes.Decomposition, figure *causes.Figure) *Parts {
	parts := &Parts{Total: orNull(d.Total), Within: orNull(d.Within.Amount), Mix: orNull(d.Mix.Amount), GroupedBy: d.GroupedBy}
	if figure.Statistic() == causes.Sum {
		parts.Volume = orNull(d.Volume)
	}
	main := d.Main()
	switch main {
	case &d.Within:
		parts.Main, parts.LesserCauses = "within_groups", c.describeCauses(d.Mix.Causes)
	case &d.Mix:
		parts.Main, parts.LesserCauses = "mix", c.describeCauses(d.Within.Causes)
	default:
		parts.Main = "chance"
		return parts
	}
	if len(main.Causes) > 0 {
		rows := c.table.NoRows().SetAll()
		for _, cause := range main.Causes {
			rows.InPlaceIntersection(cause.Rows)
		}
		parts.Segment = &Segment{sideOf(figure, rows.Intersection(c.table.Selected)), sideOf(figure, rows.Difference(c.table.Selected))}
	}
	return parts
}

func sideOf(figure *causes.Figure, rows *bitset.BitSet) Side {
	return Side{int(rows.Count()), orNull(figure.Of(rows))}
}
