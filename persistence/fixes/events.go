package fixes

import (
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/directory"
)

// Announcer passes the events of fixes on to alerts.
type Announcer interface {
	// Announce adds an event to the batch that causes it.
	Announce(batch *persistence.Batch, event directory.Event, fix *Fix)
	// Announced is called after that batch's commit, whatever its outcome.
	Announced()
}

// commit commits what write puts in a batch. If write returns the fix that it changed, the commit
// also has the entry of the audit log, and the event unless that is empty.
func (s *Store) commit(ctx context.Context, write func(*persistence.Batch) (*Fix, directory.Event, error)) error {
	announced := false
	err := s.store.ForTenant(s.project).Update(ctx, func(batch *persistence.Batch) error {
		fix, event, err := write(batch)
		if fix == nil {
			return err
		}
		audit.Record(ctx, batch, audit.Subject{Target: fix.ID.String()})
		announced = event != "" && s.Announcer != nil
		if announced {
			s.Announcer.Announce(batch, event, fix)
		}
		return nil
	})
	if announced {
		s.Announcer.Announced()
	}
	return err
}

// eventSince returns the event of a fix that had the given status and severity before an edit, or
// "" if there is none.
func (f *Fix) eventSince(status Status, severity string) directory.Event {
	rose := slices.Index(directory.Severities, f.Severity) > slices.Index(directory.Severities, severity)
	switch {
	case status == Resolved && f.Verification != nil && f.Verification.Status == Regressed:
		return directory.FixRegressed
	case status == Archived && f.Status == Draft, rose && f.Status != Archived && f.Status != Resolved:
		return directory.FixEscalated
	}
	return ""
}

// UnquotedTitle returns the fix's title with an ellipsis for each quotation from a trace.
func (f *Fix) UnquotedTitle() string {
	title := f.Title
	for _, q := range f.Quotations {
		title = strings.ReplaceAll(title, q.Marker, "…")
	}
	return title
}
