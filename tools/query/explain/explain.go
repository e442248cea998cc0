// Package explain says what sets a selection of traces or spans apart from a baseline, or why a
// figure differs between the two. It reads the rows and their fields through a query.Reader, and
// leaves the statistics to its package causes. It also imports the other query packages, the
// workspace, persistence and protocol.
package explain

import (
	"context"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/explain/causes"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/query/measure"
	"github.com/callboard/callboard/tools/workspace"
)

// Question is two sets of rows to compare.
type Question struct {
	// Selection is the rows to explain. The fields of its Where are not causes, and its rows are
	// compared with those that have the same values of them, if the baseline has any. A caller
	// that has chosen the traces itself passes them with Filter.Keep.
	Selection query.Selection
	// Baseline has the same Level. If it is nil, it is the other rows of the selection's window.
	// Two periods of the same traffic should share one Where, since only then can a release be
	// blamed for a difference between windows.
	Baseline *query.Selection
	// Measure, unless it is nil, is the figure to explain.
	Measure *measure.Measure
	// Exclude, unless it is nil, reports whether a field is ruled out as a cause.
	Exclude func(*field.Field) bool
}

// Difference answers a question. It must not be called inside RunFair.
func Difference(ctx context.Context, w *workspace.Workspace, r *query.Reader, q Question) (*Answer, error) {
	return (&comparison{Question: q, workspace: w, reader: r}).answer(ctx)
}

func (c *comparison) answer(ctx context.Context) (*Answer, error) {
	if err := c.collectRows(ctx); err != nil {
		return nil, err
	}
	answer := &Answer{Overlap: c.overlap}
	answer.Selection.Count, answer.Baseline.Count = c.selectedRows, c.baselineRows
	figure, err := c.measureSides(ctx, answer)
	if err != nil || answer.Selection.Count == 0 || answer.Baseline.Count == 0 {
		return answer, err
	}
	answer.SkippedFields, err = c.loadCandidates(ctx)
	if err != nil {
		return nil, err
	}
	err = c.explain(ctx, figure, answer)
	if err != nil {
		return nil, err
	}
	together, err := c.holdOnOneSpan(ctx, answer)
	if err != nil || together {
		return answer, err
	}
	c.table.OneSpanFeature = true
	return answer, c.explain(ctx, figure, answer)
}

// comparison is the state of answering one question.
type comparison struct {
	Question
	workspace *workspace.Workspace
	reader    *query.Reader
	// problem is nil unless the question is that of Diagnose.
	problem *Problem

	table    *causes.Table
	segments []*segment
	// selectedRows and baselineRows count the sides before any sampling, and overlap the rows that were in both.
	selectedRows, baselineRows, overlap int
	// failed has the rows whose traces have an error.
	failed *bitset.BitSet
	// window covers both sides.
	window query.Selection
	// finding is the latest explanation.
	finding causes.Finding
}

// decomposes reports whether the question is about a figure of the rows' values, and not about the rows themselves.
func (c *comparison) decomposes() bool {
	return c.isChange() || c.Measure != nil && c.Measure.Func != measure.Count && c.Measure.Func != measure.Distinct
}

// explain finds the causes, and puts them in the answer. figure is nil unless the question decomposes.
func (c *comparison) explain(ctx context.Context, figure *causes.Figure, answer *Answer) error {
	return c.workspace.RunFair(ctx, func() error {
		c.finding = causes.Finding{}
		if figure == nil {
			c.finding = causes.Find(c.table)
		} else if c.isChange() {
			c.finding = causes.FindChange(c.table, figure, c.problem.Change.direction())
		} else if d := causes.Decompose(c.table, figure); d != nil {
			answer.Parts = c.describeParts(d, figure)
			if main := d.Main(); main != nil {
				c.finding = main.Finding
			}
		}
		c.describeFinding(answer)
		return nil
	})
}

// holdOnOneSpan reports whether the causes, as one condition, select the traces that they were
// found in. They were found each on any span of a trace, and a condition needs them on the same one.
func (c *comparison) holdOnOneSpan(ctx context.Context, answer *Answer) (bool, error) {
	onSpans := slices.DeleteFunc(slices.Clone(c.finding.Causes), func(cause causes.Cause) bool { return !cause.Field.AnySpan })
	if len(onSpans) < 2 {
		return true, nil
	}
	where, err := answer.Where()
	if err != nil {
		return false, err
	}
	selected, err := c.rowsWhere(ctx, where)
	if err != nil {
		return false, err
	}
	const nearlyAll = 0.95
	return float64(selected.IntersectionCardinality(c.finding.Rows)) >= nearlyAll*float64(c.finding.Rows.Count()), nil
}

// orNull returns a pointer to a figure, or nil if it is not a finite number.
func orNull(value float64) *float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return new(measure.ShortestDecimal(value))
}
