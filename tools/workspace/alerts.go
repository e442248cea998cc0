package workspace

import (
	"context"
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/outbox"
)

// Alerts returns the project's alerts, oldest first.
func (w *Workspace) Alerts() []*directory.Alert { return w.services.Directory.Alerts(w.ID) }

// AlertLink returns the address of one of the project's pages in the console, for an event. It is
// nil if the server does not know its own address.
func (w *Workspace) AlertLink(page string) *string {
	if w.services.Origin == "" {
		return nil
	}
	return new(w.services.Origin + w.consolePath(page))
}

// SaveDeliveries commits the results of attempts to deliver to an alert, together with what also
// puts in the batch. It stores no result for an alert that has been deleted.
func (w *Workspace) SaveDeliveries(ctx context.Context, alert *directory.Alert, deliveries []outbox.Delivery, also func(*persistence.Batch)) error {
	for _, d := range deliveries {
		if w.services.Delivered != nil {
			w.services.Delivered(d.Outcome)
		}
	}
	return w.Update(ctx, func(b *persistence.Batch) error {
		also(b)
		if _, exists := w.services.Directory.Alert(alert.ID); !exists {
			return nil
		}
		return outbox.AddDeliveries(b, alert, deliveries)
	})
}

// fixAnnouncer queues the events of a workspace's fixes for the alerts that want them.
type fixAnnouncer struct{ w *Workspace }

func (a fixAnnouncer) Announce(b *persistence.Batch, event directory.Event, fix *fixes.Fix) {
	for _, alert := range a.w.Alerts() {
		if alert.Wants(event, fix.Severity) {
			outbox.NewMessage(alert, event, outbox.Data{
				Title: fix.UnquotedTitle(), URL: a.w.AlertLink("fixes/" + fix.ID.String()),
				Fix: &outbox.Fix{ID: fix.ID, Severity: fix.Severity, Workflow: fix.Workflow},
			}).Put(b)
		}
	}
}

func (a fixAnnouncer) Announced() { a.w.Wake(Notifier) }

// CountFixes adds the fixes of every project to the counts of their classes.
func (s *Services) CountFixes(ctx context.Context, counts map[fixes.Class]int) (err error) {
	for _, project := range s.Directory.AllProjects() {
		err = errors.Join(err, s.Store.Read(ctx, project.ID.Slot(), func(r persistence.Reader) error { return fixes.Count(r, project.ID, counts) }))
	}
	return err
}
