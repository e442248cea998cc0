package investigator

import (
	"context"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/tools/workspace"
)

// UpgradeFixes removes trace text from the fixes that an earlier release stored. It opens each
// project's workspace, so it must run before anything else does. A failure is logged, and the
// next start tries again.
func UpgradeFixes(ctx context.Context, services *workspace.Services) {
	for _, project := range services.Directory.AllProjects() {
		err := services.Open(project.ID, func(string) {}).FixEditor.Upgrade(ctx, func(fix *fixes.Fix) {
			if !fix.Incident.IsZero() {
				fix.SetWorkflow(fix.Workflow)
			}
		})
		if err != nil {
			services.Log.Error("could not upgrade a project's fixes", "project", project.ID, "error", err)
		}
	}
}
