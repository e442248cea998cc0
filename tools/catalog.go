package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/wire"
)

// Catalog is the tools that a server offers, listed once for each kind of credential.
type Catalog struct {
	all                          []*Tool
	excluded, excludedForMembers map[string]bool
	keys                         map[audience]*Listing
	accounts                     [directory.AllScopes + 1]*Listing
}

// audience is what decides the listing of a credential that is not a service account.
type audience struct{ person, readOnly bool }

// Listing is the tools that one credential sees.
type Listing struct {
	// JSON is the tools array of a tools/list result.
	JSON  []byte
	tools map[string]*Tool
}

// NewCatalog returns the catalog of the tools that a comma-separated selection picks from all:
// "default", "hosted" (the default without the Queries), "all", a name to add, or -name to remove.
// A selection that only removes starts from "default".
func NewCatalog(all []*Tool, selection string) (*Catalog, error) {
	offered := slices.DeleteFunc(slices.Clone(all), func(t *Tool) bool { return t.Set == Operations })
	added, removed, err := parseSelection(offered, selection)
	if err != nil {
		return nil, err
	}
	picked := func(tool *Tool, byDefault bool) bool {
		inPreset := added["default"] || added["hosted"] && tool.Set != Queries
		return !removed[tool.Name] && (added["all"] || added[tool.Name] || inPreset && byDefault)
	}
	catalog := &Catalog{all: all, excluded: map[string]bool{}, excludedForMembers: map[string]bool{}, keys: map[audience]*Listing{}}
	for _, tool := range offered {
		catalog.excluded[tool.Name] = !picked(tool, tool.Set != Extras || tool.Effect != Destroys)
		catalog.excludedForMembers[tool.Name] = !picked(tool, true)
	}
	for _, a := range []audience{{false, false}, {false, true}, {true, false}, {true, true}} {
		catalog.keys[a], err = newListing(offered, a.person, func(t *Tool) bool {
			return picked(t, t.Set == Default || t.Set == Queries) && (t.Effect == Reads || !a.readOnly)
		})
		if err != nil {
			return nil, err
		}
	}
	for scopes := range directory.AllScopes + 1 {
		catalog.accounts[scopes], err = newListing(offered, false, func(t *Tool) bool { return t.allowsScopes(scopes) && picked(t, true) })
		if err != nil {
			return nil, err
		}
	}
	return catalog, nil
}

// For returns the tools that a principal with a credential may see and call.
func (c *Catalog) For(who Principal) *Listing {
	if who.Credential.Access == directory.Account {
		return c.accounts[who.Credential.Scopes&directory.AllScopes]
	}
	return c.keys[audience{who.Member != nil, who.IsReadOnly()}]
}

// Excludes reports whether the selection keeps a tool from the console and from exports. A preset
// leaves out the Extras to spare an agent's context, so it withholds only those that destroy
// something, and only from a key that is not a member's.
func (c *Catalog) Excludes(name string, isMember bool) bool {
	if isMember {
		return c.excludedForMembers[name]
	}
	return c.excluded[name]
}

// Named returns the tool with the given name, whether or not it is offered. It panics if there
// is none.
func (c *Catalog) Named(name string) *Tool {
	return c.all[slices.IndexFunc(c.all, func(t *Tool) bool { return t.Name == name })]
}

// Find returns the named tool, or nil if the listing lacks it.
func (l *Listing) Find(name string) *Tool { return l.tools[name] }

func parseSelection(all []*Tool, selection string) (added, removed map[string]bool, err error) {
	added, removed = map[string]bool{}, map[string]bool{}
	for _, item := range strings.Fields(strings.ReplaceAll(selection, ",", " ")) {
		name, remove := strings.CutPrefix(item, "-")
		if item != "all" && item != "default" && item != "hosted" && !slices.ContainsFunc(all, func(t *Tool) bool { return t.Name == name }) {
			return nil, nil, fmt.Errorf("there is no tool named %q: give default, hosted, all, a tool's name, or -name", name)
		}
		if remove {
			removed[name] = true
		} else {
			added[name] = true
		}
	}
	if len(added) == 0 {
		added["default"] = true
	}
	return added, removed, nil
}

type listedTool struct {
	Name        string             `json:"name"`
	Title       string             `json:"title"`
	Description string             `json:"description"`
	InputSchema *jsonschema.Schema `json:"inputSchema"`
	Annotations annotations        `json:"annotations"`
}

type annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

func newListing(all []*Tool, forPerson bool, include func(*Tool) bool) (listing *Listing, err error) {
	listing = &Listing{tools: map[string]*Tool{}}
	var listed []listedTool
	for _, t := range all {
		if include(t) {
			listing.tools[t.Name] = t
			hints := annotations{ReadOnly: t.Effect == Reads, Destructive: t.Effect == Destroys, Idempotent: t.Effect != Adds}
			listed = append(listed, listedTool{t.Name, t.Title, t.descriptionFor(forPerson), t.input.schema(forPerson), hints})
		}
	}
	listing.JSON, err = wire.Marshal(listed)
	return listing, err
}

// descriptionFor returns the tool's description. It tells a model that acts for nobody in
// particular to ask who the user is.
func (t *Tool) descriptionFor(person bool) string {
	at := slices.IndexFunc(t.input.fields, func(f *inputSpec) bool { return f.required == requiredOfKeys })
	if at < 0 || person {
		return t.Description
	}
	return fmt.Sprintf("%s Ask the user for %s; do not guess it.", t.Description, t.input.fields[at].name)
}
