package scoring

import (
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workspace"
)

// Findings are what the project's detections and incidents say of a trace.
type Findings struct {
	Detections []string       `json:"detections"`
	Incidents  []IncidentLink `json:"incidents"`
}

// IncidentLink names an incident, and its fix if it has one.
type IncidentLink struct {
	IncidentID ident.ID  `json:"incident_id"`
	TriageID   *ident.ID `json:"triage_id"`
}

// Exists reports whether an incident still exists. One of a detection goes with
// that detection's hits.
func (s Signature) Exists(edition *detections.Snapshot) bool {
	return s.Detection == "" || edition.ByKey(s.Detection) != nil
}

// LinkIncident returns the ids of the incident whose signature has the name.
func LinkIncident(r persistence.Reader, project ident.ID, name string) (IncidentLink, error) {
	link := IncidentLink{IncidentID: IncidentID(project, name)}
	fix := FixID(link.IncidentID)
	found, err := fixes.Exists(r, project, fix)
	if found {
		link.TriageID = &fix
	}
	return link, err
}

// FindingsIn gives the findings in a trace's tallies.
func FindingsIn(r persistence.Reader, project ident.ID, edition *detections.Snapshot, tallies []index.Aggregate) (found Findings, err error) {
	for _, tally := range tallies {
		if d := edition.ByKey(tally.Name); d != nil && tally.Dimension == index.Detections {
			found.Detections = append(found.Detections, d.Name)
		}
		if tally.Dimension == index.Incidents && ParseSignature(tally.Name).Exists(edition) {
			link, err := LinkIncident(r, project, tally.Name)
			if err != nil {
				return found, err
			}
			found.Incidents = append(found.Incidents, link)
		}
	}
	return found, nil
}

// FindingsOf gives a trace's findings without waiting for the index. If the indexer has yet
// to pass the trace, it is scored here as the indexer will score it.
func FindingsOf(ctx context.Context, w *workspace.Workspace, t *workspace.Trace) (found Findings, err error) {
	pending, err := w.Spans.Backlog.Has(ctx, t.ID)
	if err != nil {
		return found, err
	}
	panel, err := CompileAll(ctx, w)
	if err != nil {
		return found, err
	}
	view, err := w.Index.View(ctx, wire.Earliest)
	if err != nil {
		return found, err
	}
	defer view.Close()
	row, _ := view.Row(t.ID)
	if pending || row.Updated != t.Head.Last {
		err = w.RunFair(ctx, func() error {
			scorer := panel.Scorer(w, view)
			row.Aggregates, err = scorer.Score(ctx, t)
			panel = scorer.CompiledDetections
			return err
		})
		if err != nil {
			return found, err
		}
	}
	return FindingsIn(view.Snapshot, w.ID, panel.snapshot, row.Aggregates)
}
