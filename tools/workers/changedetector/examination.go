package changedetector

import (
	"context"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/tools/detect/shift"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/workspace"
)

// minTraces is how many traces a workflow needs before its columns are read.
const minTraces = 20

// examination is the work on one workflow in one pass.
type examination struct {
	w      *workspace.Workspace
	reader *query.Reader
	// run runs a piece of work under the fair scheduler, and counts its time towards the pass.
	run func(work func() error) error
	// fields returns the project's fields, which are listed once in a pass.
	fields func() ([]*field.Field, error)
	// name is the workflow's concealed name. workflow is nil if it has no traces left.
	name      string
	workflow  *workflow
	allowance int
}

// examine finds the workflow's changes, and adds to the edits what makes the stored ones match.
func (e *examination) examine(ctx context.Context, edits *edits) error {
	stored, err := changes.OfWorkflow(e.reader.View().Snapshot, e.w.ID, e.name)
	if err != nil {
		return err
	}
	if e.workflow == nil {
		edits.add(stored, nil)
		return nil
	}
	if e.workflow.traces < minTraces && len(stored) == 0 {
		return nil
	}
	t, err := e.buildTable(ctx)
	if err != nil {
		return err
	}
	return e.run(func() error {
		found := t.changesOf(shift.Detect(&t.Table, e.allowance))
		edits.add(stored, revise(e.w.ID, t, stored, found))
		return nil
	})
}

// buildTable reads the workflow's history. Each stage takes a turn of its own at the scheduler.
func (e *examination) buildTable(ctx context.Context) (*table, error) {
	configured, err := e.w.Detections.Current(ctx)
	if err != nil {
		return nil, err
	}
	fields, err := e.fields()
	if err != nil {
		return nil, err
	}
	var h *history
	t := &table{workflow: e.name, oldest: e.workflow.oldest}
	for _, stage := range []func(){
		func() { h = readHistory(ctx, e.reader, e.workflow) },
		func() { t.Start = h.starts() },
		func() { t.addTraceSeries(h, fields) },
		func() { t.addStepSeries(h) },
		func() { t.addDetectionSeries(h, e.w.ID, configured) },
		func() { t.addFactors(h, fields) },
	} {
		err := e.run(func() error {
			stage()
			return h.err
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}
