// Package incidents has the tools that read incidents, which are groups of traces that fail in
// the same way. It imports the tool framework, the trace tools, detect/incidents, guard, the workspace,
// persistence and protocol.
package incidents

import (
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/workspace"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{
		Name: "list_incidents", Title: "List incidents", Set: tools.Incidents, Scopes: directory.ReadIncidents,
		Description: "List the ways in which this project's traces fail, the most recently seen first. " +
			"An incident is the traces of a workflow that share an error or a detection, or that show a change for the worse; triage_id names its fix. Next, call list_incident_traces.",
	}, List),
	tools.Define(tools.Tool{
		Name: "get_incident", Title: "Read an incident", Set: tools.Incidents, Scopes: directory.ReadIncidents,
		Description: "Read one incident, as list_incidents shows it. Next, call list_incident_traces.",
	}, get),
	tools.Define(tools.Tool{
		Name: "list_incident_traces", Title: "List an incident's traces", Set: tools.Incidents, Scopes: directory.ReadIncidents,
		Description: "List the traces of an incident, newest first. Durations are in milliseconds. Next, pass a trace_id to list_incident_spans.",
	}, listTraces),
	tools.Define(tools.Tool{
		Name: "list_incident_spans", Title: "List the spans of an incident's trace", Set: tools.Incidents, Scopes: directory.ReadIncidents,
		Description: "List the spans of one of an incident's traces in start order, without their inputs and outputs. Next, pass a span_id to get_incident_span_payload.",
	}, listSpans),
	tools.Define(tools.Tool{
		Name: "get_incident_span_payload", Title: "Read a span of an incident", Set: tools.Incidents, Scopes: directory.ReadIncidents | directory.ReadTraces,
		Description: "Read the input, output and error of one span of an incident's trace. While truncated is true, call again with next_char_offset as char_offset.",
	}, getSpanPayload),
}

// Summary is an incident as the tools show it.
type Summary struct {
	// Link has the ids of the incident and of its fix.
	incidents.Link
	Title      string         `json:"title"`
	Kind       incidents.Kind `json:"kind"`
	Cured      bool           `json:"cured"` // By a retry or a fallback.
	Workflow   string         `json:"workflow_name"`
	Severity   string         `json:"severity"`
	TraceCount int            `json:"trace_count"`
	FirstSeen  wire.Time      `json:"first_seen"`
	LastSeen   wire.Time      `json:"last_seen"`
	URL        string         `json:"url,omitzero"` // Of its page in the console.
}

// withIncidents calls use with a view of the project and the incidents in it.
func withIncidents(ctx context.Context, w *workspace.Workspace, use func(workspace.View, *incidents.Set) error) error {
	view, err := w.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	return w.RunGuarded(ctx, guard.Analytics, func() error {
		set, err := incidents.Load(ctx, w, view.View)
		if err != nil {
			return err
		}
		return use(view, set)
	})
}

func errNoIncident(id ident.ID) error {
	return fault.NotFoundf("Incident not found: %s. list_incidents gives the ids.", id)
}

func summarize(w *workspace.Workspace, set *incidents.Set, i *incidents.Incident) Summary {
	return Summary{set.Link(i), i.Title(), i.Kind, i.Cured, i.Workflow, i.Severity(), i.Count, i.First, i.Last, w.ConsoleURL("incidents", i.ID)}
}

// Paging picks a page of a list.
type Paging struct {
	Limit  int `json:"limit" default:"50" min:"1" max:"200"`
	Offset int `json:"offset" default:"0" min:"0"`
}

// ListInput is the arguments of list_incidents.
type ListInput struct {
	Workflow string     `json:"workflow_name" doc:"Exact, ignoring case."`
	Kind     string     `json:"kind" enum:"error,detection,change"`
	From     *wire.Time `json:"from" doc:"ISO 8601. Incidents with a trace that starts at or after it."`
	To       *wire.Time `json:"to" doc:"ISO 8601. Incidents with a trace that starts before it."`
	Paging
}

// ListOutput is the result of list_incidents.
type ListOutput struct {
	Total      int       `json:"total"`
	NextOffset *int      `json:"next_offset"` // Nil on the last page.
	Incidents  []Summary `json:"incidents"`
}

// List implements the list_incidents tool. A time window selects incidents, and does not change
// their counts.
func List(ctx context.Context, call tools.Call, in ListInput) (out ListOutput, err error) {
	from, to := tools.ValueOr(in.From, wire.Earliest), tools.ValueOr(in.To, wire.Latest)
	if from > to {
		return out, fault.Invalid("from (%s) is after to (%s).", from, to)
	}
	err = withIncidents(ctx, call.Workspace, func(_ workspace.View, set *incidents.Set) error {
		matching := set.All()
		if in.From != nil || in.To != nil {
			matching, err = set.Within(ctx, index.StartsIn(from, to))
		}
		matching = slices.DeleteFunc(matching, func(i *incidents.Incident) bool {
			return in.Workflow != "" && !strings.EqualFold(in.Workflow, i.Workflow) || in.Kind != "" && in.Kind != string(i.Kind)
		})
		page, next := tools.Page(matching, in.Offset, in.Limit)
		out.Total, out.NextOffset = len(matching), next
		for _, i := range page {
			out.Incidents = append(out.Incidents, summarize(call.Workspace, set, i))
		}
		return err
	})
	return out, err
}

type incidentInput struct {
	ID ident.ID `json:"incident_id" required:"true"`
}

func get(ctx context.Context, call tools.Call, in incidentInput) (out Summary, err error) {
	err = withIncidents(ctx, call.Workspace, func(_ workspace.View, set *incidents.Set) error {
		incident := set.Find(in.ID)
		if incident == nil {
			return errNoIncident(in.ID)
		}
		out = summarize(call.Workspace, set, incident)
		return nil
	})
	return out, err
}
