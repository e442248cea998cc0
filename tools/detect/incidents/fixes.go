package incidents

import (
	"context"
	"slices"

	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/signature"
	"github.com/callboard/callboard/tools/workspace"
)

// fixIndex finds a project's fixes by the incidents that they name.
type fixIndex struct {
	all []fixes.Fix
	// own has the fixes by their Incident or Aliases, and related by their Related. The oldest fix
	// wins if several name one incident.
	own, related map[ident.ID]*fixes.Fix
}

func readFixes(w *workspace.Workspace, view *index.View) (*fixIndex, error) {
	all, err := w.Fixes.All(view.Snapshot)
	x := &fixIndex{all, map[ident.ID]*fixes.Fix{}, map[ident.ID]*fixes.Fix{}}
	for n := range all {
		for _, id := range all[n].Aliases {
			x.own[id] = &all[n]
		}
		for _, id := range all[n].Related {
			x.related[id] = &all[n]
		}
	}
	for n := range all {
		if !all[n].Incident.IsZero() {
			x.own[all[n].Incident] = &all[n]
		}
	}
	return x, err
}

// aliasesOf returns a group's earlier ids. A template comes apart when most of its traces expire,
// so they include that of a wider template which has a fix, if the group itself has none.
func (x *fixIndex) aliasesOf(group *signature.Group) []ident.ID {
	if len(x.all) == 0 || x.covering(group.ID, group.Aliases) != nil {
		return group.Aliases
	}
	wider := slices.DeleteFunc(slices.Clone(group.GeneralIDs()), func(id ident.ID) bool { return x.own[id] == nil })
	return slices.Concat(group.Aliases, wider)
}

// covering returns the fix of an incident with some earlier ids, or nil. Its own comes first, then
// the oldest that it had under an earlier id, and then one that it shares.
func (x *fixIndex) covering(id ident.ID, aliases []ident.ID) *fixes.Fix {
	for _, byIncident := range []map[ident.ID]*fixes.Fix{x.own, x.related} {
		if fix := byIncident[id]; fix != nil {
			return fix
		}
		var oldest *fixes.Fix
		for _, alias := range aliases {
			if fix := byIncident[alias]; fix != nil && (oldest == nil || fix.Number < oldest.Number) {
				oldest = fix
			}
		}
		if oldest != nil {
			return oldest
		}
	}
	return nil
}

// Fixes returns all the project's fixes as of the view, newest first. They must not be changed.
func (s *Set) Fixes() []fixes.Fix { return s.fixes.all }

// FixOf returns the id of the fix that covers an incident: its own, one that was stored under an
// earlier id, or one that has it in Related.
func (s *Set) FixOf(i *Incident) (id ident.ID, ok bool) {
	if fix := s.fixes.covering(i.ID, i.aliases); fix != nil {
		return fix.ID, true
	}
	return id, false
}

// OfFix returns the incidents that a fix was written for, the main one first. There are several if
// its incident has since been split. They do not include the Related ones.
func (s *Set) OfFix(fix *fixes.Fix) (found []*Incident) {
	for _, id := range append([]ident.ID{fix.Incident}, fix.Aliases...) {
		for _, i := range s.byID[id] {
			if !slices.Contains(found, i) {
				found = append(found, i)
			}
		}
	}
	return found
}

// ExamplesOf returns the traces that a fix links to: the latest of its incidents, the latest first.
func (s *Set) ExamplesOf(fix *fixes.Fix) (examples []Occurrence) {
	for _, i := range s.OfFix(fix) {
		examples = append(examples, i.Examples...)
	}
	slices.SortFunc(examples, newestFirst)
	examples = slices.Compact(examples)
	return examples[:min(len(examples), LinkedTraces)]
}

// SaveAliases records in each fix the present ids of the incidents that it covers under earlier
// ones. Only old traces show that link, so without this it would be lost when they expire.
func (s *Set) SaveAliases(ctx context.Context) error {
	for n := range s.fixes.all {
		fix := &s.fixes.all[n]
		var added []ident.ID
		for _, i := range s.OfFix(fix) {
			if i.ID != fix.Incident && !slices.Contains(fix.Aliases, i.ID) {
				added = append(added, i.ID)
			}
		}
		if added == nil {
			continue
		}
		if err := s.w.Fixes.AddAliases(ctx, fix.ID, added); err != nil {
			return err
		}
	}
	return nil
}
