package incidents

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/detect/signature"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/workspace"
)

// Set is a project's incidents in one view of the index. It is valid while that view is open, and
// is safe for concurrent use.
type Set struct {
	w      *workspace.Workspace
	view   *index.View
	reader *query.Reader
	groups *signature.Groups
	fixes  *fixIndex
	all    []*Incident
	// byID has the incidents that have or had each id, the one that has it now first.
	byID map[ident.ID][]*Incident
}

// Load returns the incidents in a view. It should be called inside RunFair, and does not call it.
// The counts are cached until the index changes.
func Load(ctx context.Context, w *workspace.Workspace, view *index.View) (s *Set, err error) {
	s = &Set{w: w, view: view, groups: scoring.SignatureGroups(w.ID, view)}
	s.reader, err = query.On(ctx, w, workspace.View{View: view})
	if err != nil {
		return nil, err
	}
	s.fixes, err = readFixes(w, view)
	if err != nil {
		return nil, err
	}
	if err := s.addSignatures(ctx, s.reader.Detections()); err != nil {
		return nil, err
	}
	if err := s.addChanges(ctx); err != nil {
		return nil, err
	}
	slices.SortFunc(s.all, func(a, b *Incident) int { return cmp.Or(cmp.Compare(b.Last, a.Last), bytes.Compare(a.ID[:], b.ID[:])) })
	s.indexByID()
	return s, nil
}

// addSignatures adds the incidents of errors, and those of the detections that still exist.
func (s *Set) addSignatures(ctx context.Context, configured *detections.Snapshot) error {
	counted, err := index.Cached(s.view, "incidents", func() (map[*signature.Group]*Incident, error) {
		counted, err := countSignatures(ctx, s.view, s.groups, index.Filter{})
		if err != nil || len(counted) == 0 {
			return nil, err
		}
		return counted, countWorkflowTraces(ctx, s.view, slices.Collect(maps.Values(counted)))
	})
	reindexing, outdated := map[string]bool{}, s.view.OutdatedCount() > 0
	for group, shared := range counted {
		if outdated && group.AwaitsReindex {
			reindexing[group.Workflow] = true
		}
		incident := *shared
		incident.Detected = configured.ByKey(group.Detection)
		if incident.Kind == Error || incident.Detected != nil {
			incident.aliases = s.fixes.aliasesOf(group)
			s.all = append(s.all, &incident)
		}
	}
	for _, incident := range s.all {
		incident.Provisional = reindexing[incident.Workflow]
	}
	return err
}

// addChanges adds the incident of each change that some trace shows.
func (s *Set) addChanges(ctx context.Context) error {
	all, err := s.reader.Changes()
	if err != nil {
		return err
	}
	for _, c := range all {
		key := fmt.Sprintf("change %s %#v %#v %v", c.ID, c.Segment, c.Signals[0].Shows, c.Episodes())
		shared, err := index.Cached(s.view, key, func() (*Incident, error) {
			filter, err := s.reader.ChangeFilter(ctx, c, true)
			if err != nil {
				return nil, err
			}
			return countChange(ctx, s.view, c, filter)
		})
		if err != nil {
			return err
		}
		if incident := *shared; incident.Count > 0 {
			incident.Change = c
			s.all = append(s.all, &incident)
		}
	}
	return nil
}

// indexByID fills byID. Of the incidents that an earlier one was split into, the largest is first.
func (s *Set) indexByID() {
	s.byID = make(map[ident.ID][]*Incident, len(s.all))
	for _, i := range s.all {
		s.byID[i.ID] = []*Incident{i}
	}
	for _, i := range slices.SortedStableFunc(slices.Values(s.all), func(a, b *Incident) int { return cmp.Compare(b.Count, a.Count) }) {
		for _, alias := range i.aliases {
			s.byID[alias] = append(s.byID[alias], i)
		}
	}
}

// All returns the incidents, the most recently seen first. The caller may reorder the list.
func (s *Set) All() []*Incident { return slices.Clone(s.all) }

// Find returns the incident that has or had an id, or nil.
func (s *Set) Find(id ident.ID) *Incident {
	found := s.byID[id]
	if fix := s.fixes.own[id]; len(found) == 0 && fix != nil {
		found = s.OfFix(fix) // No trace is left that had the id.
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// Filter selects an incident's traces. It has a Keep, and a search with it belongs inside RunFair.
func (s *Set) Filter(ctx context.Context, i *Incident) (index.Filter, error) {
	if i.Kind == Change {
		return s.reader.ChangeFilter(ctx, i.Change, true)
	}
	return index.WithAggregate(index.Incidents, func(name string) bool { return s.groups.Of(name).ID == i.ID }), nil
}

// SegmentFilter selects all the traces of a change's segment while it lasted, including those that
// do not clearly show it.
func (s *Set) SegmentFilter(ctx context.Context, c *changes.Change) (index.Filter, error) {
	return s.reader.ChangeFilter(ctx, c, false)
}

// Within returns the incidents that have a trace within a bound, in the order of All.
func (s *Set) Within(ctx context.Context, bound index.Bound) ([]*Incident, error) {
	counted, err := countSignatures(ctx, s.view, s.groups, index.Filter{Bounds: []index.Bound{bound}})
	if err != nil {
		return nil, err
	}
	seen := map[ident.ID]bool{}
	for group := range counted {
		seen[group.ID] = true
	}
	for _, i := range s.all {
		if i.Kind != Change {
			continue
		}
		filter, err := s.Filter(ctx, i)
		if err != nil {
			return nil, err
		}
		filter.Bounds = append(filter.Bounds, bound)
		if err := s.view.Select(ctx, filter, func(*index.Part, []uint32) { seen[i.ID] = true }); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(s.All(), func(i *Incident) bool { return !seen[i.ID] }), nil
}
