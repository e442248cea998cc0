package fixes

import (
	"context"

	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/workspace"
)

// reader shows fixes as they stand at one moment, with the traces that still exist.
type reader struct {
	w         *workspace.Workspace
	view      *index.View
	cutoff    wire.Time
	incidents *incidents.Set // Loaded when it is first needed.
}

// read calls use with a reader of the project's fixes. It does not wait for the index, since
// incidents and fixes may lag.
func read[Out any](ctx context.Context, w *workspace.Workspace, use func(*reader) (Out, error)) (out Out, err error) {
	r := reader{w: w, cutoff: w.Cutoff()}
	if r.view, err = w.Index.View(ctx, r.cutoff); err != nil {
		return out, err
	}
	defer r.view.Close()
	return use(&r)
}

func (r *reader) fix(id ident.ID) (stored.Fix, error) { return r.w.Fixes.Get(r.view.Snapshot, id) }

// expand replaces the quotation markers in values with their text, as far as the quoted traces
// still exist.
func (r *reader) expand(fix *stored.Fix, values ...any) error {
	return r.w.Fixes.Expand(r.view.Snapshot, r.cutoff, fix.Quotations, values...)
}

func (r *reader) version(fix *stored.Fix, number int) (stored.Version, error) {
	version, err := r.w.Fixes.Version(r.view.Snapshot, fix, number)
	if err != nil {
		return version, err
	}
	return version, r.expand(fix, &version)
}

func (r *reader) investigation(fix *stored.Fix) (stored.Investigation, error) {
	_, record, err := r.w.Fixes.Investigation(r.view.Snapshot, fix.Thread)
	if err != nil {
		return record, err
	}
	return record, r.expand(fix, &record)
}

// Card is the summary of a fix that triage_list returns.
type Card struct {
	ID           ident.ID      `json:"triage_id"`
	Title        string        `json:"title"`
	RootCause    string        `json:"root_cause"`
	Status       stored.Status `json:"status"`
	Severity     string        `json:"severity"`
	Category     string        `json:"category"`
	Label        string        `json:"triage_label"`
	Workflow     string        `json:"workflow_name"`
	Source       string        `json:"source"`
	Thread       ident.ID      `json:"thread_id"`
	Incident     *ident.ID     `json:"incident_id"`
	LinkedTraces []trace.ID    `json:"linked_trace_ids"`
	Confidence   float64       `json:"confidence"`
	CreatedAt    wire.Time     `json:"created_at"`
	URL          string        `json:"url,omitzero"`
}

// card returns a fix's summary and its latest version.
func (r *reader) card(ctx context.Context, fix *stored.Fix) (card Card, latest stored.Version, err error) {
	if latest, err = r.w.Fixes.Version(r.view.Snapshot, fix, fix.Versions); err != nil {
		return card, latest, err
	}
	card = Card{
		ID: fix.ID, Title: fix.Title, Status: fix.Status, Severity: fix.Severity, Category: fix.Category, Label: fix.Label,
		Source: fix.Source, Thread: fix.Thread, Incident: wire.OrNull(fix.Incident),
		Confidence: fix.Confidence, CreatedAt: fix.CreatedAt, URL: r.w.ConsoleURL("fixes", fix.ID),
	}
	if err = r.expand(fix, &card.Title, &card.Label, &latest); err != nil {
		return card, latest, err
	}
	if card.Workflow, err = r.workflow(ctx, fix); err != nil {
		return card, latest, err
	}
	card.RootCause = latest.RootCause
	card.LinkedTraces, err = r.linkedTraces(ctx, fix)
	return card, latest, err
}

// linkedTraces returns the traces that a person linked to the fix and that still exist, and then
// the newest of its incident.
func (r *reader) linkedTraces(ctx context.Context, fix *stored.Fix) (ids []trace.ID, err error) {
	for _, text := range fix.Traces {
		id, _ := trace.ParseID(text)
		head, err := spans.ReadHeader(r.view.Snapshot, r.w.ID, id)
		if err != nil {
			return nil, err
		}
		if head.Exists() && head.Last >= r.cutoff {
			ids = append(ids, id)
		}
	}
	if fix.Incident.IsZero() {
		return ids, nil
	}
	if r.incidents == nil {
		err = r.w.RunFair(ctx, func() (err error) {
			r.incidents, err = incidents.Load(ctx, r.w, r.view)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, occurrence := range r.incidents.ExamplesOf(fix) {
		ids = append(ids, occurrence.Trace)
	}
	return ids, nil
}

// verification returns the state of a resolved fix's watch, and settles one whose window has
// passed. A verdict of verified is stored, since the traffic that it rests on may expire.
func (r *reader) verification(ctx context.Context, fix *stored.Fix) (*stored.Verification, error) {
	watch := fix.Verification
	if watch == nil || watch.Status != stored.Watching || wire.Now() < watch.Until {
		return watch, nil
	}
	traffic := index.Query{Paging: index.Paging{Limit: 1}}
	traffic.Bounds = []index.Bound{index.StartsIn(fix.ResolvedAt, watch.Until)}
	traffic.Labels = workflowLabels(fix)
	page, err := r.view.Search(ctx, traffic)
	if err != nil || page.Total == 0 {
		return &stored.Verification{Status: stored.Inconclusive, Until: watch.Until}, err
	}
	current, err := r.w.Fixes.Edit(ctx, fix.ID, func(e *stored.Edit) (bool, error) {
		same := e.Verification != nil && *e.Verification == *watch
		if same {
			e.Verification.Status = stored.Verified
		}
		return same, nil
	})
	return current.Verification, err
}
