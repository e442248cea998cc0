package fixes

import (
	"context"
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Upgrade rewrites the fixes that lack EditsChecked, whose edits may hold trace text in
// place of markers. It replays each one's versions as SetTexts would have stored them, and
// lets also make further changes to the fix. No version is added, and no time changes.
// A fix that fails does not hold up the others.
func (e *Editor) Upgrade(ctx context.Context, also func(*Fix)) error {
	s := e.Fixes
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.Read(ctx, s.project.Slot(), func(r persistence.Reader) error {
		all, err := s.All(r)
		if err != nil {
			return err
		}
		others := e.allQuotations(r)
		for _, fix := range all {
			if !fix.EditsChecked {
				err = errors.Join(err, e.upgrade(ctx, r, others, fix, also))
			}
		}
		return err
	})
}

// upgrade rewrites one fix and those of its versions that change, in one commit.
func (e *Editor) upgrade(ctx context.Context, r persistence.Reader, others quotationIndex, fix Fix, also func(*Fix)) error {
	m, err := e.matcherFor(r, &fix)
	if err != nil {
		return err
	}
	rewritten, err := e.replayVersions(r, m, others, &fix)
	if err != nil {
		return err
	}
	stored := fix
	if fix.Basis == nil {
		fix.Title, fix.Label, fix.ResolutionNote = "", "", ""
		changes := []TextChange{{&fix.Title, stored.Title}, {&fix.Label, stored.Label}, {&fix.ResolutionNote, stored.ResolutionNote}}
		if err := applyWithOthers(m, others, changes); err != nil {
			return err
		}
	}
	also(&fix)
	if err := e.storeAdded(ctx, m, &fix); err != nil {
		return err
	}
	fix.EditsChecked = true
	s := e.Fixes
	return s.store.ForTenant(s.project).Update(ctx, func(batch *persistence.Batch) error {
		batch.Put(s.fixKey(fix.ID), fix)
		for _, version := range rewritten {
			batch.Put(s.versionKey(fix.ID, version.Number), version)
		}
		if m.dropped || fix.Workflow != stored.Workflow {
			schedulePurge(batch, s.project)
		}
		return nil
	})
}

// schedulePurge records a removal, so that the purge takes the old values of the project's
// fixes off the disk.
func schedulePurge(batch *persistence.Batch, project ident.ID) {
	ranges := []persistence.Range{persistence.Fixes.Key(project).Range(), persistence.Versions.Key(project).Range()}
	batch.Set(persistence.Removals.Key(project, persistence.Number(uint64(wire.Now()))), persistence.EncodeRanges(ranges))
}

// replayVersions passes each version that a person wrote through the matcher, and returns
// those that it changed.
func (e *Editor) replayVersions(r persistence.Reader, m *matcher, others quotationIndex, fix *Fix) (rewritten []Version, err error) {
	var previous, current Content // The last version as it was stored, and as it is to be.
	for number := 1; number <= fix.Versions; number++ {
		version, err := e.Fixes.Version(r, fix, number)
		if err != nil {
			return nil, err
		}
		var changes []TextChange
		for n, text := range version.fields() {
			if *text != *previous.fields()[n] {
				changes = append(changes, TextChange{current.fields()[n], *text})
			}
		}
		if version.EditedBy == fix.Source { // The investigator writes markers itself.
			current = version.Content
		} else if err := applyWithOthers(m, others, changes); err != nil {
			return nil, err
		}
		previous = version.Content
		if current != version.Content {
			version.Content = current
			rewritten = append(rewritten, version)
		}
	}
	return rewritten, nil
}

func (c *Content) fields() [3]*string { return [...]*string{&c.RootCause, &c.Evidence, &c.ActionMD} }
