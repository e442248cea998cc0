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

// Findings lists the detections that flag a trace, and the incidents that it belongs to.
type Findings struct {
	Detections []string       `json:"detections"`
	Incidents  []IncidentLink `json:"incidents"`
	// Hits has an element for each of the Detections.
	Hits []Hit `json:"-"`
}

// IncidentLink names an incident, and its fix if it has one.
type IncidentLink struct {
	IncidentID ident.ID  `json:"incident_id"`
	TriageID   *ident.ID `json:"triage_id"`
}

// Exists reports whether the signature's incident still exists. A detection's incidents go
// when it is deleted or its rule changes.
func (s Signature) Exists(snapshot *detections.Snapshot) bool {
	return s.Detection == "" || snapshot.ByKey(s.Detection) != nil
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

// FindingsIn returns the findings that a trace's aggregates record.
func FindingsIn(r persistence.Reader, project ident.ID, snapshot *detections.Snapshot, aggregates []index.Aggregate) (found Findings, err error) {
	for _, aggregate := range aggregates {
		if d := snapshot.ByKey(aggregate.Name); d != nil && aggregate.Dimension == index.Detections {
			found.Detections = append(found.Detections, d.Name)
			found.Hits = append(found.Hits, Hit{d, int(aggregate.Count)})
		}
		if aggregate.Dimension == index.Incidents && ParseSignature(aggregate.Name).Exists(snapshot) {
			link, err := LinkIncident(r, project, aggregate.Name)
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
	compiled, err := CompileAll(ctx, w)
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
			scorer := compiled.Scorer(w, view)
			row.Aggregates, err = scorer.Score(ctx, t)
			compiled = scorer.CompiledDetections
			return err
		})
		if err != nil {
			return found, err
		}
	}
	return FindingsIn(view.Snapshot, w.ID, compiled.snapshot, row.Aggregates)
}
