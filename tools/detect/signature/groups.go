package signature

import (
	"maps"
	"slices"
	"sync"

	"github.com/callboard/callboard/protocol/ident"
)

// Group is the stored signatures that make one incident.
type Group struct {
	// Signature has the template that they share.
	Signature
	ID ident.ID
	// Aliases are the ids that its traces' incidents had earlier: in the first release, or before
	// their templates were merged. Several groups may have the same one.
	Aliases []ident.ID
	// AwaitsReindex means that some of its traces have legacy signatures, so they may yet move.
	AwaitsReindex bool
	// GeneralIDs returns the ids of the incidents whose templates mask one more word of its own.
	GeneralIDs func() []ident.ID
}

// Groups maps a project's stored signatures to their incidents. It is immutable.
type Groups struct {
	project ident.ID
	byName  map[string]*Group
	byID    map[ident.ID]*Group
}

// NewGroups groups the distinct names of the signatures that a project's traces have.
func NewGroups(project ident.ID, names []string) *Groups {
	g := &Groups{project: project, byName: make(map[string]*Group, len(names)), byID: map[ident.ID]*Group{}}
	names = slices.Sorted(slices.Values(names))
	stored := make([]Stored, len(names))
	for n, name := range names {
		stored[n] = Parse(project, name)
	}
	templates := templatesByScope(stored)
	successors := map[ident.ID]*Group{}
	for n, s := range stored {
		if !s.Legacy {
			g.byName[names[n]] = g.add(s, templates[s.scope()][s.Template])
			if successors[s.FormerID] == nil {
				successors[s.FormerID] = g.byName[names[n]]
			}
		}
	}
	// A trace that has yet to be reindexed goes where the others of its former incident went.
	for n, s := range stored {
		if s.Legacy {
			group := successors[s.FormerID]
			if group == nil {
				group = g.add(s, nil)
			}
			group.AwaitsReindex, g.byName[names[n]] = true, group
		}
	}
	for group := range maps.Values(g.byID) {
		group.Aliases = distinctIDs(group.Aliases, group.ID)
	}
	return g
}

// scope returns what errors must share for their templates to be merged.
func (s Signature) scope() Signature {
	s.Template = ""
	return s
}

// templatesByScope returns the Templates of the errors in each scope.
func templatesByScope(stored []Stored) map[Signature]map[string][]string {
	messages := map[Signature][]string{}
	for _, s := range stored {
		if !s.Legacy && s.Template != "" {
			messages[s.scope()] = append(messages[s.scope()], s.Template)
		}
	}
	templates := make(map[Signature]map[string][]string, len(messages))
	for scope, texts := range messages {
		templates[scope] = Templates(texts)
	}
	return templates
}

// add puts a signature in the group of the last of its templates, and returns that group.
func (g *Groups) add(s Stored, templates []string) *Group {
	aliases := []ident.ID{s.FormerID}
	for _, template := range templates {
		aliases, s.Template = append(aliases, s.IncidentID(g.project)), template
	}
	id := s.IncidentID(g.project)
	if g.byID[id] == nil {
		g.byID[id] = g.newGroup(s.Signature, id)
	}
	g.byID[id].Aliases = append(g.byID[id].Aliases, aliases...)
	return g.byID[id]
}

// distinctIDs returns each of the ids once, without zero and without own.
func distinctIDs(ids []ident.ID, own ident.ID) []ident.ID {
	seen := map[ident.ID]bool{{}: true, own: true}
	return slices.DeleteFunc(ids, func(id ident.ID) bool {
		repeats := seen[id]
		seen[id] = true
		return repeats
	})
}

// Of returns the group of a stored signature. For one that no trace in the index has yet, it
// returns the group that it would most likely join, or else one of its own.
func (g *Groups) Of(name string) *Group {
	if group := g.byName[name]; group != nil {
		return group
	}
	s := Parse(g.project, name)
	own := g.newGroup(s.Signature, s.IncidentID(g.project))
	for _, id := range append([]ident.ID{own.ID}, own.GeneralIDs()...) {
		if group := g.byID[id]; group != nil {
			return group
		}
	}
	own.Aliases = distinctIDs([]ident.ID{s.FormerID}, own.ID)
	return own
}

func (g *Groups) newGroup(s Signature, id ident.ID) *Group {
	return &Group{Signature: s, ID: id, GeneralIDs: sync.OnceValue(func() (ids []ident.ID) {
		general := s
		for _, general.Template = range generalizations(s.Template) {
			ids = append(ids, general.IncidentID(g.project))
		}
		return ids
	})}
}
