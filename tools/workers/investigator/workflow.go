package investigator

import (
	"context"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/tools/workers/indexer"
	"github.com/callboard/callboard/tools/workspace"
)

// SetWorkflow gives a fix the workflow that a trace names. A name that could be a sentence
// is trace text, so the fix keeps only its hash, and readers look the name up in the index.
func SetWorkflow(fix *fixes.Fix, name string) {
	fix.Workflow = name
	if name != "" && !isSafeName(name) {
		fix.Workflow, fix.WorkflowTerm = "", analysis.Label(indexer.Workflow, name)
	}
}

// UpgradeFixes takes the trace text out of the fixes that an earlier release stored. It
// opens each project's workspace, so it must run before anything else does. A failure is
// logged, and the next start tries again.
func UpgradeFixes(ctx context.Context, services *workspace.Services) {
	for _, project := range services.Directory.AllProjects() {
		err := services.Open(project.ID, func(string) {}).FixEditor.Upgrade(ctx, func(fix *fixes.Fix) {
			if !fix.Incident.IsZero() {
				SetWorkflow(fix, fix.Workflow)
			}
		})
		if err != nil {
			services.Log.Error("could not upgrade a project's fixes", "project", project.ID, "error", err)
		}
	}
}
