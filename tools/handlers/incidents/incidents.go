// Package incidents has the tools that read incidents, which are groups of traces that fail in
// the same way. It imports the tool framework, the trace tools, scoring, guard, the workspace,
// persistence and protocol.
package incidents

import (
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/workspace"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{
		Name: "list_incidents", Title: "List incidents", Set: tools.Incidents, Scopes: directory.ReadIncidents,
		Description: "List the ways in which this project's traces fail, the most recently seen first. " +
			"An incident is the traces of a workflow that share an error or a detection; from its third it has a fix, named by triage_id. Next, call list_incident_traces.",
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
	// IncidentLink has the ids of the incident and of its fix.
	scoring.IncidentLink
	Title      string    `json:"title"`
	Workflow   string    `json:"workflow_name"`
	Severity   string    `json:"severity"`
	TraceCount int       `json:"trace_count"`
	FirstSeen  wire.Time `json:"first_seen"`
	LastSeen   wire.Time `json:"last_seen"`
	URL        string    `json:"url,omitzero"` // Of its page in the console.
}

// snapshot is the project's incidents at one moment.
type snapshot struct {
	workspace.View // The index and the store, at that moment.
	w              *workspace.Workspace
	detections     *detections.Snapshot
	all            []*scoring.Incident
}

// withSnapshot aggregates the project's incidents from the index, and calls use with them.
func withSnapshot(ctx context.Context, w *workspace.Workspace, use func(snapshot) error) error {
	view, err := w.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	configured, err := w.Detections.Current(ctx)
	if err != nil {
		return err
	}
	return w.RunGuarded(ctx, guard.Analytics, func() error {
		all, err := scoring.AggregateIncidents(ctx, w.ID, view.View, configured, index.Filter{})
		if err != nil {
			return err
		}
		return use(snapshot{view, w, configured, all})
	})
}

func (s snapshot) find(id ident.ID) (*scoring.Incident, error) {
	if at := slices.IndexFunc(s.all, func(i *scoring.Incident) bool { return i.ID == id }); at >= 0 {
		return s.all[at], nil
	}
	return nil, errNoIncident(id)
}

func errNoIncident(id ident.ID) error {
	return fault.NotFoundf("Incident not found: %s. list_incidents gives the ids.", id)
}

func (s snapshot) summarize(ctx context.Context, incidents ...*scoring.Incident) (summaries []Summary, err error) {
	if err := scoring.CountWorkflowTraces(ctx, s.View.View, incidents...); err != nil {
		return nil, err
	}
	for _, i := range incidents {
		link, err := scoring.LinkIncident(s.Snapshot, s.w.ID, i.SignatureName)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, Summary{link, i.Title(), i.Workflow, i.Severity(), i.Count, i.First, i.Last, s.w.ConsoleURL("incidents", i.ID)})
	}
	return summaries, nil
}

// Paging picks a page of a list.
type Paging struct {
	Limit  int `json:"limit" default:"50" min:"1" max:"200"`
	Offset int `json:"offset" default:"0" min:"0"`
}

// ListInput is the arguments of list_incidents.
type ListInput struct {
	Workflow string     `json:"workflow_name" doc:"Exact, ignoring case."`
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
	err = withSnapshot(ctx, call.Workspace, func(s snapshot) error {
		inWindow := s.all
		if in.From != nil || in.To != nil {
			if inWindow, err = scoring.AggregateIncidents(ctx, s.w.ID, s.View.View, s.detections, index.Filter{Bounds: []index.Bound{index.StartsIn(from, to)}}); err != nil {
				return err
			}
		}
		wanted := map[ident.ID]bool{}
		for _, i := range inWindow {
			wanted[i.ID] = in.Workflow == "" || strings.EqualFold(in.Workflow, i.Workflow)
		}
		matching := slices.DeleteFunc(s.all, func(i *scoring.Incident) bool { return !wanted[i.ID] })
		page, next := tools.Page(matching, in.Offset, in.Limit)
		out.Total, out.NextOffset = len(matching), next
		out.Incidents, err = s.summarize(ctx, page...)
		return err
	})
	return out, err
}

type incidentInput struct {
	ID ident.ID `json:"incident_id" required:"true"`
}

func get(ctx context.Context, call tools.Call, in incidentInput) (out Summary, err error) {
	err = withSnapshot(ctx, call.Workspace, func(s snapshot) error {
		incident, err := s.find(in.ID)
		if err != nil {
			return err
		}
		summaries, err := s.summarize(ctx, incident)
		if err == nil {
			out = summaries[0]
		}
		return err
	})
	return out, err
}
