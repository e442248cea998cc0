// Package catalog lists every tool and every background worker. It imports the
// other packages of tools, and none of them imports it.
package catalog

import (
	"slices"

	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/handlers/alerts"
	"github.com/callboard/callboard/tools/handlers/analytics"
	"github.com/callboard/callboard/tools/handlers/connection"
	"github.com/callboard/callboard/tools/handlers/detections"
	"github.com/callboard/callboard/tools/handlers/fixes"
	"github.com/callboard/callboard/tools/handlers/incidents"
	"github.com/callboard/callboard/tools/handlers/queries"
	"github.com/callboard/callboard/tools/handlers/traces"
	"github.com/callboard/callboard/tools/workers/backfill"
	"github.com/callboard/callboard/tools/workers/changedetector"
	"github.com/callboard/callboard/tools/workers/indexer"
	"github.com/callboard/callboard/tools/workers/investigator"
	"github.com/callboard/callboard/tools/workers/judge"
	"github.com/callboard/callboard/tools/workers/monitor"
	"github.com/callboard/callboard/tools/workers/notifier"
	"github.com/callboard/callboard/tools/workers/retention"
	"github.com/callboard/callboard/tools/workspace"
)

// All returns the tools in the order that clients see.
func All() []*tools.Tool {
	return slices.Concat(connection.Tools, traces.Tools, analytics.Tools, queries.Tools, detections.Tools, fixes.Tools, incidents.Tools, alerts.Tools)
}

// Workers returns the background work of one project.
func Workers(w *workspace.Workspace) []workspace.Worker {
	return append(indexer.Workers(w), retention.Worker(w), backfill.Worker(w), changedetector.Worker(w), investigator.Worker(w), judge.Worker(w),
		monitor.Worker(w), notifier.Worker(w))
}
