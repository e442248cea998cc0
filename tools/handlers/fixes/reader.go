package fixes

import (
	"cmp"
	"context"

	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/query/concealed"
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
	ID           ident.ID       `json:"triage_id"`
	Title        string         `json:"title"`
	RootCause    string         `json:"root_cause"`
	Status       stored.Status  `json:"status"`
	Severity     string         `json:"severity"`
	Category     string         `json:"category"`
	Label        string         `json:"triage_label"`
	Workflow     string         `json:"workflow_name"`
	Regressed    bool           `json:"regressed"`
	Revision     int            `json:"revision"`
	Assignee     *string        `json:"assignee"`
	Source       string         `json:"source"`
	Thread       ident.ID       `json:"thread_id"`
	Incident     *ident.ID      `json:"incident_id"`
	Related      []ident.ID     `json:"related_incident_ids,omitempty"`
	Causes       []stored.Cause `json:"causes"`
	LinkedTraces []trace.ID     `json:"linked_trace_ids"`
	Confidence   float64        `json:"confidence"`
	CreatedAt    wire.Time      `json:"created_at"`
	URL          string         `json:"url,omitzero"`
}

// card returns a fix's summary and its latest version.
func (r *reader) card(ctx context.Context, fix *stored.Fix) (card Card, latest stored.Version, err error) {
	if latest, err = r.w.Fixes.Version(r.view.Snapshot, fix, fix.Versions); err != nil {
		return card, latest, err
	}
	card = Card{
		ID: fix.ID, Title: fix.Title, Status: fix.Status, Severity: fix.Severity, Category: fix.Category, Label: fix.Label,
		Assignee: wire.OrNull(fix.Assignee), Source: fix.Source, Thread: fix.Thread, Incident: wire.OrNull(fix.Incident), Related: fix.Related,
		Regressed: fix.HasRegressed(), Revision: fix.Revision, Confidence: fix.Confidence, CreatedAt: fix.CreatedAt, URL: r.w.ConsoleURL("fixes", fix.ID),
	}
	if err = r.expand(fix, &card.Title, &card.Label, &latest); err != nil {
		return card, latest, err
	}
	if card.Workflow, err = r.workflow(ctx, fix); err != nil {
		return card, latest, err
	}
	if card.Causes, err = r.causes(fix); err != nil {
		return card, latest, err
	}
	card.RootCause = latest.RootCause
	card.LinkedTraces, err = r.linkedTraces(ctx, fix)
	if err == nil && card.Incident != nil {
		if covered := r.incidents.OfFix(fix); len(covered) > 0 {
			card.Incident = &covered[0].ID // The stored id may be an earlier one.
		}
	}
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
	if err := r.loadIncidents(ctx); err != nil {
		return nil, err
	}
	for _, occurrence := range r.incidents.ExamplesOf(fix) {
		ids = append(ids, occurrence.Trace)
	}
	return ids, nil
}

func (r *reader) loadIncidents(ctx context.Context) error {
	if r.incidents != nil {
		return nil
	}
	return r.w.RunFair(ctx, func() (err error) {
		r.incidents, err = incidents.Load(ctx, r.w, r.view)
		return err
	})
}

// causes returns a fix's causes as rules of a where.
func (r *reader) causes(fix *stored.Fix) ([]stored.Cause, error) {
	causes := make([]stored.Cause, len(fix.Causes))
	for n, cause := range fix.Causes {
		revealed, _, err := concealed.Conditions(r.view, []stored.Condition{cause.Condition})
		if err != nil {
			return nil, err
		}
		cause.Condition = asRule(revealed[0])
		causes[n] = cause
	}
	return causes, nil
}

// asRule returns a condition as it is shown, with its operator spelled out. A value that no trace
// has any more is replaced by stored.RemovedText.
func asRule(c stored.Condition) stored.Condition {
	c.Operator = cmp.Or(c.Operator, "=")
	return c.MapTexts(func(text string) string {
		if stored.IsConcealed(text) {
			return stored.RemovedText
		}
		return text
	})
}
