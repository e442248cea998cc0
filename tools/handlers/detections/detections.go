// Package detections has the tools that read, preview and edit a project's detections. It
// imports the tool framework, analytics, the rules, scoring, guard, the workspace, persistence
// and protocol.
package detections

import (
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/tools"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{
		Name: "list_detections", Title: "List detections", Scopes: directory.ReadDetections,
		Description: "List the rules that flag this project's spans. The built-in classifiers are heuristics. " +
			"Next, pass a slug to get_detection_trend, or to search_traces as detection_name.",
	}, List),
	tools.Define(tools.Tool{
		Name: "get_detection_trend", Title: "Read a detection's trend", Scopes: directory.ReadDetections,
		Description: "Count the spans that one detection has flagged, by the date of their traces, up to now. Give detection_name or detection_id. " +
			"If it is rising, read the traces with search_traces and detection_name.",
	}, Trend),
	tools.Define(tools.Tool{
		Name: "get_detection_status", Title: "Read a detection's status", Scopes: directory.ReadDetections,
		Description: "Read one detection's saved rule, and how far its backfill has come, from 0 to 1. " +
			"Counts are whole once processing_complete is true. That does not show that the rule is accurate: read some of its traces.",
	}, status),
	tools.Define(tools.Tool{
		Name: "get_detection_capabilities", Title: "Learn how to write a detection", Scopes: directory.ReadDetections,
		Description: "Describe each engine's config, with an example, and list the detections that exist. Call it before writing one; next, call preview_detection.",
	}, capabilities),
	tools.Define(tools.Tool{
		Name: "list_detection_groups", Title: "List detection groups", Scopes: directory.ReadDetections,
		Description: "List the groups that detections belong to. create_detection needs one's id. Hits in Neutral and Positive make no incidents.",
	}, listGroups),
	tools.Define(tools.Tool{
		Name: "create_detection_group", Title: "Create a detection group", Effect: tools.Adds,
		Description: "Create a group, when none from list_detection_groups fits. Next, pass its id to create_detection.",
	}, createGroup),
	tools.Define(tools.Tool{
		Name: "preview_detection", Title: "Try a detection", MaxArguments: maxArguments,
		Description: "Run a rule over recent traces without saving it, and see how many spans it flags, with the newest as samples. " +
			"If they are what you meant, pass the same type, config and run_on to create_detection.",
	}, preview),
	tools.Define(tools.Tool{
		Name: "create_detection", Title: "Create a detection", Effect: tools.Adds, MaxArguments: maxArguments,
		Description: "Save a rule. It scores every new trace, and a backfill scores those of the last 14 days. " +
			"Try it with preview_detection first, and follow the backfill with get_detection_status.",
	}, create),
	tools.Define(tools.Tool{
		Name: "update_detection", Title: "Change a detection", Effect: tools.Destroys, Set: tools.Extras, MaxArguments: maxArguments,
		Description: "Change the given fields of a detection. A changed rule drops its old hits and backfills again. " +
			"is_active false pauses it and keeps its hits; true scores what it missed in the last 14 days.",
	}, update),
	tools.Define(tools.Tool{
		Name: "delete_detection", Title: "Delete a detection", Effect: tools.Destroys, Set: tools.Extras,
		Description: "Delete a detection with its hits and incidents. Its fixes stay. To keep the hits, pause it with update_detection instead.",
	}, remove),
}

// maxArguments limits the JSON of a rule. It holds 200 conditions or three patterns many times
// over, and bounds what a project's detections keep in memory.
const maxArguments = 256 << 10
