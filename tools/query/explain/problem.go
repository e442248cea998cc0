package explain

import (
	"context"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/condition"
	"github.com/callboard/callboard/tools/query/explain/causes"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/query/measure"
	"github.com/callboard/callboard/tools/workspace"
)

const (
	// maxSampleRows is about the most rows of each side that a diagnosis compares.
	maxSampleRows = 20_000
	// minSelectedShare is the least part of a problem's rows that its causes must select.
	minSelectedShare = 0.5
)

// Problem is a failure or a change that the server found by itself.
type Problem struct {
	// Traces are those that have the problem.
	Traces index.Filter
	// Scope is the rows in which it could have occurred. Traces count for the problem, whether
	// or not they meet its conditions.
	Scope query.Selection
	// Step, unless it is nil, is where a trace goes wrong. What only comes after it is no cause.
	Step *Step
	// Repeats says that the problem is the repetition of Step, and so begins after its first span.
	Repeats bool
	// InInput says that the problem is in the user's message, so the steps that answer it are no cause.
	InInput bool
	// OnlyReleases rules out every cause but a release or a prompt.
	OnlyReleases bool
	// Change is nil unless the problem is that a figure got worse.
	Change *Change
}

// Step names a step by its value of a span's field, which is tool_name or step.
type Step struct{ Field, Name string }

// Change is a period, within a problem's scope, in which a figure was worse.
type Change struct {
	Since, Until wire.Time
	// Measure is the figure. If it is nil, the figure is the share of rows for which Event holds.
	Measure *measure.Measure
	Event   *condition.Condition
	// Falls says that the figure was lower, and not higher.
	Falls bool
}

// Diagnosis explains a problem. The shares of its causes are of the problem's rows, and of the
// other rows of its scope.
type Diagnosis struct {
	Causes []Cause
	// Alternatives are features of other fields that hold in much the same rows as a cause.
	Alternatives []Cause
	// Began and Ended are nil unless the problem began, or ended, within the scope.
	Began, Ended *wire.Time
	// Cleared are the releases and prompts shortly before Began that are shown to be innocent.
	Cleared []causes.Cleared
	// Affected counts the problem's traces, and Baseline the other traces of its scope.
	Affected, Baseline int
}

// Diagnose finds the causes of a problem. It is stricter than Difference, since nobody is there
// to weigh the alternatives, and it samples a large scope. It must not be called inside RunFair.
func Diagnose(ctx context.Context, w *workspace.Workspace, r *query.Reader, p Problem) (*Diagnosis, error) {
	c := &comparison{Question: p.question(), workspace: w, reader: r, problem: &p}
	answer, err := c.answer(ctx)
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Affected: answer.Selection.Count, Baseline: answer.Baseline.Count}
	if p.Change != nil {
		err = c.selectAffected(ctx, d)
		if err != nil {
			return nil, err
		}
	}
	if c.finding.Rows == nil {
		return d, nil
	}
	if share, _ := c.table.Shares(c.finding.Rows); share >= minSelectedShare {
		d.Causes, d.Cleared = c.describeCauses(c.finding.Causes), c.finding.Cleared
		d.Alternatives = answer.Alternatives
		d.Began, d.Ended = c.finding.Began, c.finding.Ended
	}
	return d, nil
}

// selectAffected narrows the table's selection from a change's period to the traces in it that have
// the problem, and counts the traces of the new sides.
func (c *comparison) selectAffected(ctx context.Context, d *Diagnosis) error {
	affected := query.Selection{From: c.Selection.From, To: c.Selection.To, Filter: c.problem.Traces}
	rows, err := c.rowsIn(ctx, affected)
	if err != nil {
		return err
	}
	c.table.Selected.InPlaceIntersection(rows)
	scope := c.problem.Scope
	scope.Level = column.Traces
	all, err := c.selectRows(ctx, scope)
	if err != nil {
		return err
	}
	own, err := c.selectRows(ctx, affected)
	d.Affected = all.remove(own)
	d.Baseline = int(all.count())
	return err
}

// question returns the two sides to compare: the problem's traces or the change's period, and the scope.
func (p *Problem) question() Question {
	q := Question{Selection: p.Scope, Baseline: &p.Scope}
	if p.Change == nil {
		q.Selection.Where, q.Selection.Filter = nil, p.Traces
		return q
	}
	q.Selection.From, q.Selection.To, q.Measure = p.Change.Since, p.Change.Until, p.Change.Measure
	return q
}

// rulesOut reports whether a field cannot be a cause of the problem.
func (p *Problem) rulesOut(f *field.Field) bool {
	return restatesStep(f) || p.OnlyReleases && !isRelease(f)
}

// isChange reports whether the comparison is the diagnosis of a change.
func (c *comparison) isChange() bool { return c.problem != nil && c.problem.Change != nil }

// direction returns the sign of the change.
func (c *Change) direction() float64 {
	if c.Falls {
		return -1
	}
	return 1
}
