package fixes

import (
	"context"
	"strings"

	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/wire"
)

// maxWorkflowChars is the most of a workflow's name that a fix shows.
const maxWorkflowChars = 256

// workflowLabels returns the index terms that select the traces of a fix's workflow. A fix
// with no workflow has none.
func workflowLabels(fix *stored.Fix) []analysis.Term {
	switch {
	case fix.WorkflowTerm != 0:
		return []analysis.Term{fix.WorkflowTerm}
	case fix.Workflow != "":
		return []analysis.Term{analysis.Label(analysis.WorkflowField, fix.Workflow)}
	}
	return nil
}

// inWorkflow reports whether a fix belongs to the named workflow, ignoring case.
func inWorkflow(fix *stored.Fix, name string) bool {
	return strings.EqualFold(fix.Workflow, name) || fix.WorkflowTerm == analysis.Label(analysis.WorkflowField, name)
}

// workflow returns the name of a fix's workflow. One that the fix does not store is known
// for as long as any trace has it.
func (r *reader) workflow(ctx context.Context, fix *stored.Fix) (string, error) {
	if fix.WorkflowTerm == 0 {
		return fix.Workflow, nil
	}
	page, err := r.view.Search(ctx, index.Query{Filter: index.Filter{Labels: workflowLabels(fix)}, Paging: index.Paging{Limit: 1}})
	if err != nil || len(page.Hits) == 0 {
		return stored.RemovedText, err
	}
	return wire.Clip(page.Hits[0].Row().Workflow, maxWorkflowChars), nil
}
