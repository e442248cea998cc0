package queries

import (
	"context"
	"fmt"
	"reflect"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/explain"
	"github.com/callboard/callboard/tools/query/measure"
)

var explainTool = tools.Define(tools.Tool{
	Name: "explain_difference", Title: "Explain a difference", Set: tools.Queries, Scopes: directory.ReadTraces | directory.ReadAnalytics,
	Description: "Find why some traces fail or differ: tests every field (release, prompt, model, attributes, tool arguments) " +
		"against a baseline, and says when it began. " +
		`Example: {"selection":{"where":[{"field":"has_error","operator":"=","value":true}]}}. ` +
		"With measure, it splits a changed figure into a change within like groups and a different mix. " +
		"No causes means nothing beyond chance. Next, give the causes to search_traces as where.",
}, explainDifference)

type explainInput struct {
	Selection sideInput  `json:"selection" required:"true" doc:"Default window: the last 7 days."`
	Baseline  *sideInput `json:"baseline" doc:"Default: the other rows of the selection's window."`
	Measure   string     `json:"measure" doc:"As in aggregate: avg(trace_cost_usd)."`
	Rows      string     `json:"rows" enum:"traces,spans" default:"traces"`
}

// sideInput is the arguments that choose one side of a comparison.
type sideInput struct {
	Where condition.Where `json:"where"`
	From  *wire.Time      `json:"from"`
	To    *wire.Time      `json:"to"`
}

type explainOutput struct {
	explain.Answer
	IndexComplete bool `json:"index_complete"`
}

// selection returns the rows that the arguments choose. name is the side's own, for errors.
func (in *sideInput) selection(name string, level column.Level) (s query.Selection, err error) {
	s.Level = level
	s.From, s.To, err = Window{in.From, in.To}.bounds()
	if err != nil {
		return s, fault.Invalid("%s: %v", name, err)
	}
	s.Where, err = in.Where.Parse(name + ".where")
	return s, err
}

// question returns the question that the arguments ask.
func (in *explainInput) question() (q explain.Question, err error) {
	level := levelOf(in.Rows)
	q.Selection, err = in.Selection.selection("selection", level)
	if err != nil {
		return q, err
	}
	if in.Measure != "" {
		m, err := measure.Parse(in.Measure, level)
		if err != nil {
			return q, err
		}
		q.Measure = &m
	}
	if in.Baseline == nil {
		return q, nil
	}
	baseline, err := in.Baseline.selection("baseline", level)
	if in.Baseline.From == nil && in.Baseline.To == nil {
		baseline.From, baseline.To = q.Selection.From, q.Selection.To
	}
	if reflect.DeepEqual(decoded(in.Baseline.Where), decoded(in.Selection.Where)) {
		baseline.Where = q.Selection.Where
	}
	if baseline.Where != nil || baseline.From != q.Selection.From || baseline.To != q.Selection.To {
		q.Baseline = &baseline
	}
	return q, err
}

// decoded returns a where as plain values, which compare equal whatever its spacing and order of keys.
func decoded(where condition.Where) []any {
	values := make([]any, len(where))
	for n, raw := range where {
		if wire.Unmarshal(raw, &values[n]) != nil {
			values[n] = raw
		}
	}
	return values
}

// explainDifference implements the explain_difference tool.
func explainDifference(ctx context.Context, call tools.Call, in explainInput) (out explainOutput, err error) {
	q, err := in.question()
	if err != nil {
		return out, err
	}
	reader, err := query.Open(ctx, call.Workspace)
	if err != nil {
		return out, err
	}
	defer reader.Close()
	answer, err := explain.Difference(ctx, call.Workspace, reader, q)
	if err != nil {
		return out, err
	}
	call.Warn(reader.Warnings()...)
	call.Warn(warningsAbout(answer)...)
	return explainOutput{*answer, reader.Complete()}, nil
}

// warningsAbout says why an answer may not be the one that its question meant.
func warningsAbout(answer *explain.Answer) (warnings []string) {
	switch {
	case answer.Selection.Count == 0:
		warnings = append(warnings, "The selection has no rows, so there is nothing to explain. Check its where, from and to.")
	case answer.Baseline.Count == 0:
		warnings = append(warnings, "The baseline has no rows to compare with. Narrow the selection with where, or give the baseline its own from and to.")
	}
	if answer.Overlap > 0 {
		warnings = append(warnings, fmt.Sprintf("%d rows are in both the selection and the baseline. They count only for the smaller of the two.", answer.Overlap))
	}
	if answer.SkippedFields > 0 {
		warnings = append(warnings, fmt.Sprintf("%d fields were not tested, because there are too many rows. Shorten the window to test them all.", answer.SkippedFields))
	}
	return warnings
}
