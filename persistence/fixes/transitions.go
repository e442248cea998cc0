package fixes

import (
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// This file has the changes that the server makes to a stored fix by itself, one method for each.
// Each checks its precondition in the commit, since a person may have acted since the caller read
// the fix, and does nothing if that no longer holds.

// maxSpareQuotations is how many quotations of replaced texts a draft keeps. A person may still
// paste those texts into an edit, and the Editor must then recognize them.
const maxSpareQuotations = 32

// Revise replaces a generated draft with the result of a later investigation. It adds a version if
// the cause is another, and otherwise rewrites the latest one. Severity and Related stay as they are.
func (s *Store) Revise(ctx context.Context, id ident.ID, later Fix, content Content, investigation Investigation) error {
	later.concealConditions()
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		if e.Basis == nil {
			return false, nil
		}
		if e.Basis.Cause == later.Basis.Cause {
			e.Versions--
		} else {
			e.Revision++
		}
		kept, err := e.quotationsToKeep()
		content.RootCause = withReturnReason(e.Fix, content.RootCause)
		e.AddVersion(content, e.Source)
		e.Basis, e.UpdatedAt = later.Basis, e.Now
		e.Title, e.Category, e.Label, e.Confidence = later.Title, later.Category, later.Label, later.Confidence
		e.Causes, e.Scope, e.Onset, e.Quotations = later.Causes, later.Scope, later.Onset, append(kept, later.Quotations...)
		s.putInvestigation(e.batch, e.Fix, investigation)
		return true, err
	})
}

// quotationsToKeep returns the quotations that the fix's versions use, and the latest of the others.
func (e *Edit) quotationsToKeep() ([]Quotation, error) {
	var texts strings.Builder
	texts.WriteString(e.ResolutionNote)
	for number := 1; number <= e.Versions; number++ {
		version, err := e.Version(number)
		if err != nil {
			return nil, err
		}
		texts.WriteString(version.RootCause + version.Evidence + version.ActionMD)
	}
	older := max(0, len(e.Quotations)-maxSpareQuotations)
	used := slices.DeleteFunc(slices.Clone(e.Quotations[:older]), func(q Quotation) bool { return !strings.Contains(texts.String(), q.Marker) })
	return append(used, e.Quotations[older:]...), nil
}

// SetSeverity gives a generated draft the severity that its incident has reached.
func (s *Store) SetSeverity(ctx context.Context, id ident.ID, severity string) error {
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		if e.Basis == nil || e.Severity == severity {
			return false, nil
		}
		e.Severity, e.UpdatedAt = severity, e.Now
		return true, nil
	})
}

// SetRelated replaces the list of other incidents that share a fix.
func (s *Store) SetRelated(ctx context.Context, id ident.ID, related []ident.ID) error {
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		e.Related = related
		return true, nil
	})
}

// AddAliases adds to a fix's Aliases.
func (s *Store) AddAliases(ctx context.Context, id ident.ID, aliases []ident.ID) error {
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		e.Aliases = append(e.Aliases, aliases...)
		return true, nil
	})
}

// Withdraw deletes an untouched draft, with its versions and its investigation.
func (s *Store) Withdraw(ctx context.Context, id ident.ID) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.ForTenant(s.project).Update(ctx, func(batch *persistence.Batch) error {
		fix, found, err := s.Find(batch, id)
		if !found || !fix.IsUntouched() {
			return err
		}
		batch.Delete(s.fixKey(id))
		batch.Delete(persistence.FixInvestigations.Key(s.project, fix.Thread[:]))
		for number := 1; number <= fix.Versions; number++ {
			batch.Delete(s.versionKey(id, number))
		}
		return nil
	})
}

// ReturnToDraft makes a draft of a fix that was dismissed at the given time, and adds a version
// whose root cause starts with the reason. If nobody edited the fix, it follows its incident again.
func (s *Store) ReturnToDraft(ctx context.Context, id ident.ID, dismissedAt wire.Time, reason string) error {
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		if e.Status != Archived || e.DismissedAt() != dismissedAt {
			return false, nil
		}
		latest, err := e.Version(e.Versions)
		if e.Dismissal != nil {
			e.Basis = e.Dismissal.Basis
		}
		rootCause := strings.TrimPrefix(latest.RootCause, withReturnReason(e.Fix, ""))
		e.Status, e.Dismissal, e.ReturnReason, e.UpdatedAt = Draft, nil, reason, e.Now
		latest.RootCause = withReturnReason(e.Fix, rootCause)
		e.AddVersion(latest.Content, e.Source)
		e.Record(Activity{At: e.Now, Action: string(Draft)})
		e.Revision++
		return true, err
	})
}

func withReturnReason(fix *Fix, rootCause string) string {
	if fix.ReturnReason == "" {
		return rootCause
	}
	return fix.ReturnReason + " " + rootCause
}

// Reopen marks a fix that was resolved at the given time as regressed, and opens it again.
func (s *Store) Reopen(ctx context.Context, id ident.ID, resolvedAt wire.Time) error {
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		if e.Status != Resolved || e.ResolvedAt != resolvedAt {
			return false, nil
		}
		e.Status, e.Verification.Status, e.UpdatedAt = Open, Regressed, e.Now
		e.Record(Activity{At: e.Now, Action: Regressed})
		e.Revision++
		return true, nil
	})
}

// Verify marks a fix that was resolved at the given time as verified.
func (s *Store) Verify(ctx context.Context, id ident.ID, resolvedAt wire.Time) error {
	return s.transition(ctx, id, func(e *Edit) (bool, error) {
		if e.Status != Resolved || e.ResolvedAt != resolvedAt || e.Verification.Status != Watching {
			return false, nil
		}
		e.Verification.Status, e.UpdatedAt = Verified, e.Now
		e.Record(Activity{At: e.Now, Action: Verified})
		return true, nil
	})
}

// transition applies one of the server's changes to a fix, unless it has been withdrawn.
func (s *Store) transition(ctx context.Context, id ident.ID, change func(*Edit) (changed bool, err error)) error {
	fix, err := s.update(ctx, id, change)
	if err != nil && fix.ID.IsZero() && fault.Public(err).Code == fault.NotFound {
		return nil
	}
	return err
}
