package concealed

import (
	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/query/field"
)

// Changes returns a project's changes with their texts revealed and the Figure of each signal.
// It includes those that are Withdrawn. It marks as Withdrawn one whose workflow or segment no
// live trace has, and leaves out a signal whose subject is gone, unless it is the only one.
func Changes(view *index.View, project ident.ID, configured *detections.Snapshot) ([]*changes.Change, error) {
	stored, err := changes.All(view.Snapshot, project)
	if err != nil {
		return nil, err
	}
	all := make([]*changes.Change, len(stored))
	for n := range stored {
		all[n] = &stored[n]
		if err := reveal(view, all[n], configured); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func reveal(view *index.View, c *changes.Change, configured *detections.Snapshot) (err error) {
	c.Workflow, err = Text(view, "workflow_name", c.Workflow)
	if err != nil {
		return err
	}
	var found bool
	c.Segment, found, err = Conditions(view, c.Segment)
	if err != nil {
		return err
	}
	var kept []changes.Signal
	for _, signal := range c.Signals {
		subject, err := subjectOf(view, signal, configured)
		if err != nil {
			return err
		}
		if !fixes.IsConcealed(subject) {
			signal.Subject = subject
			signal.Figure = FigureOf(signal)
			kept = append(kept, signal)
		}
	}
	if kept != nil {
		c.Signals = kept
	}
	c.Withdrawn = c.Withdrawn || !found || kept == nil || fixes.IsConcealed(c.Workflow)
	return nil
}

// subjectOf returns a signal's subject, or a digest if that no longer exists.
func subjectOf(view *index.View, signal changes.Signal, configured *detections.Snapshot) (string, error) {
	switch signal.Kind {
	case shift.Score:
		return question(view, signal.Subject)
	case shift.DetectionRate:
		if d, _ := configured.Detection(signal.Detection); d != nil {
			return d.Name, nil
		}
		return fixes.Digest(signal.Subject), nil
	}
	return Text(view, "step", signal.Subject)
}

// AveragedFields has, for each kind of series that is the mean of one field of a trace, that field.
var AveragedFields = map[string]string{
	shift.Cost: "trace_cost_usd", shift.Tokens: "trace_tokens", shift.CachedShare: "cached_share",
	shift.LLMCalls: "llm_call_count", shift.ToolCalls: "tool_call_count", shift.Latency: "trace_latency_ms",
	shift.RetrievalScore: "retrieval_score",
}

// RateFields has, for each kind of series that is the rate of a boolean field of a trace, that field.
var RateFields = map[string]string{
	shift.ErrorRate: "has_error", shift.RetryRate: "has_retry", shift.RefusalRate: "has_refusal",
	shift.EmptyRetrieval: "has_empty_retrieval", shift.JSONOutput: "output_is_json",
}

// OfCompletedTraces reports whether a kind of series leaves out the traces that failed or paused.
// Those stop early, so they would make steps look missing, and the mending of a crash look costly.
func OfCompletedTraces(kind string) bool {
	switch kind {
	case shift.Cost, shift.Tokens, shift.CachedShare, shift.LLMCalls, shift.ToolCalls, shift.Latency, shift.MissingStep, shift.JSONOutput:
		return true
	}
	return false
}

// FigureOf returns how queries give the figure of a signal whose subject is revealed.
func FigureOf(s changes.Signal) changes.Figure {
	beyond := func(name string) fixes.Condition {
		if s.Falls {
			return fixes.Condition{Field: name, Operator: "<=", Value: s.Threshold}
		}
		return fixes.Condition{Field: name, Operator: ">=", Value: s.Threshold}
	}
	var where []fixes.Condition
	if OfCompletedTraces(s.Kind) {
		where = []fixes.Condition{{Field: "completed", Operator: "=", Value: true}}
	}
	ofTraces := func(measure string, shows fixes.Condition) changes.Figure {
		return changes.Figure{Measure: measure, Rows: "traces", Where: where, Shows: append([]fixes.Condition{shows}, where...)}
	}
	switch s.Kind {
	case shift.StepLatency:
		step := fixes.Condition{Field: "step", Operator: "=", Value: s.Subject}
		return changes.Figure{Measure: "avg(latency_ms)", Rows: "spans", Where: []fixes.Condition{step}, Shows: []fixes.Condition{step, beyond("latency_ms")}}
	case shift.MissingStep:
		return ofTraces("count", fixes.Condition{Field: "steps", Operator: "!=", Value: s.Subject})
	case shift.DetectionRate:
		return ofTraces("count", fixes.Condition{Field: "detection", Operator: "=", Value: s.Subject})
	case shift.Score:
		return ofTraces("avg("+field.ScorePrefix+s.Subject+")", beyond(field.ScorePrefix+s.Subject))
	}
	if name, isRate := RateFields[s.Kind]; isRate {
		return ofTraces("avg("+name+")", fixes.Condition{Field: name, Operator: "=", Value: !s.Falls})
	}
	return ofTraces("avg("+AveragedFields[s.Kind]+")", beyond(AveragedFields[s.Kind]))
}
