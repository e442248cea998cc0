package incidents

import (
	"context"
	"slices"
	"sync"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/workspace"
)

// Link names an incident, and its fix if it has one.
type Link struct {
	IncidentID ident.ID  `json:"incident_id"`
	TriageID   *ident.ID `json:"triage_id"`
	// aliases are the ids that the incident had earlier.
	aliases []ident.ID
}

// Names reports whether the incident has or had an id.
func (l Link) Names(id ident.ID) bool { return l.IncidentID == id || slices.Contains(l.aliases, id) }

// Link returns the ids of an incident and of its fix.
func (s *Set) Link(i *Incident) Link { return s.fixes.link(i.ID, i.aliases) }

func (x *fixIndex) link(id ident.ID, aliases []ident.ID) Link {
	link := Link{IncidentID: id, aliases: aliases}
	if fix := x.covering(id, aliases); fix != nil {
		link.TriageID = &fix.ID
	}
	return link
}

// Linker finds the incidents of single traces. It counts nothing, so it is cheaper than Load. It is
// valid while its view is open, and is safe for concurrent use.
type Linker struct {
	project ident.ID
	view    *index.View
	reader  *query.Reader
	fixes   func() (*fixIndex, error)
}

// NewLinker returns a Linker of a view.
func NewLinker(ctx context.Context, w *workspace.Workspace, view *index.View) (*Linker, error) {
	reader, err := query.On(ctx, w, workspace.View{View: view})
	return &Linker{w.ID, view, reader, sync.OnceValues(func() (*fixIndex, error) { return readFixes(w, view) })}, err
}

// Links returns the incidents of a trace that has the given aggregates.
func (l *Linker) Links(ctx context.Context, id trace.ID, aggregates []index.Aggregate) (links []Link, err error) {
	changed, err := l.reader.ChangesShownBy(ctx, id)
	isSignature := func(a index.Aggregate) bool { return a.Dimension == index.Incidents }
	if err != nil || changed == nil && !slices.ContainsFunc(aggregates, isSignature) {
		return nil, err
	}
	fixes, err := l.fixes()
	if err != nil {
		return nil, err
	}
	for _, aggregate := range aggregates {
		if !isSignature(aggregate) {
			continue
		}
		group := scoring.SignatureGroups(l.project, l.view).Of(aggregate.Name)
		exists := group.Detection == "" || l.reader.Detections().ByKey(group.Detection) != nil
		if exists && !slices.ContainsFunc(links, func(link Link) bool { return link.IncidentID == group.ID }) {
			links = append(links, fixes.link(group.ID, fixes.aliasesOf(group)))
		}
	}
	for _, change := range changed {
		links = append(links, fixes.link(change, nil))
	}
	return links, nil
}

// Findings lists the detections that flag a trace, and the incidents that it belongs to.
type Findings struct {
	scoring.Findings
	Incidents []Link `json:"incidents"`
}

// Findings returns the findings of a trace that has the given aggregates.
func (l *Linker) Findings(ctx context.Context, id trace.ID, aggregates []index.Aggregate) (Findings, error) {
	links, err := l.Links(ctx, id, aggregates)
	return Findings{scoring.FindingsIn(l.reader.Detections(), aggregates), links}, err
}

// FindingsOf gives a trace's findings without waiting for the index.
func FindingsOf(ctx context.Context, w *workspace.Workspace, t *workspace.Trace) (found Findings, err error) {
	err = scoring.WithAggregates(ctx, w, t, func(view *index.View, aggregates []index.Aggregate) error {
		linker, err := NewLinker(ctx, w, view)
		if err == nil {
			found, err = linker.Findings(ctx, t.ID, aggregates)
		}
		return err
	})
	return found, err
}
