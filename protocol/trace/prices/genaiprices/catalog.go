// Package genaiprices reads the data of github.com/pydantic/genai-prices, and
// matches and prices models by that project's rules. It has no I/O, and imports
// only other protocol packages.
package genaiprices

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callboard/callboard/protocol/wire"
)

// Catalog is a list of providers, in the order in which they are matched. It is
// not changed once parsed, so it may be read concurrently.
type Catalog []*Provider

// Provider is a service that sells model calls.
type Provider struct {
	ID string `json:"id"`
	// ProviderMatch matches the provider's other names, and ModelMatch the names of
	// the models that it makes. Either may be nil.
	ProviderMatch *Match `json:"provider_match"`
	ModelMatch    *Match `json:"model_match"`
	// Fallbacks are the providers whose prices apply to models that this one does not list.
	Fallbacks []string `json:"fallback_model_providers"`
	Models    []*Model `json:"models"`
}

// Parse reads a JSON array of providers. It ignores members that it has no use for.
func Parse(providers []byte) (Catalog, error) {
	var entries []struct {
		Provider
		Models []wire.Raw `json:"models"`
	}
	if err := json.Unmarshal(providers, &entries); err != nil {
		return nil, fmt.Errorf("want a list of providers: %w", err)
	}
	if len(entries) == 0 {
		return nil, errors.New("the list of providers is empty")
	}
	var catalog Catalog
	for n, entry := range entries {
		if entry.ID == "" || entry.Models == nil {
			return nil, fmt.Errorf("provider %d of the list must have an id and models", n+1)
		}
		provider := entry.Provider
		if err := errors.Join(provider.ProviderMatch.compile(), provider.ModelMatch.compile()); err != nil {
			return nil, fmt.Errorf("provider %q: %w", provider.ID, err)
		}
		for _, text := range entry.Models {
			model, err := parseModel(text)
			if err != nil {
				return nil, fmt.Errorf("provider %q: %w", provider.ID, err)
			}
			provider.Models = append(provider.Models, model)
		}
		catalog = append(catalog, &provider)
	}
	return catalog, nil
}

// MergeOver returns the providers and models of both catalogs, with those of c matched first.
func (c Catalog) MergeOver(base Catalog) (merged Catalog) {
	for _, provider := range c {
		both := *provider
		if old := base.ByID(both.ID); old != nil {
			both.Models = slices.Concat(both.Models, old.Models)
			both.ProviderMatch, both.ModelMatch = cmp.Or(both.ProviderMatch, old.ProviderMatch), cmp.Or(both.ModelMatch, old.ModelMatch)
			both.Fallbacks = slices.Concat(both.Fallbacks, old.Fallbacks)
		}
		merged = append(merged, &both)
	}
	for _, provider := range base {
		if c.ByID(provider.ID) == nil {
			merged = append(merged, provider)
		}
	}
	return merged
}

// ByID returns the provider with exactly this id, or nil.
func (c Catalog) ByID(id string) *Provider {
	return first(c, func(p *Provider) bool { return p.ID == id })
}

// ByName returns the provider that claims a lower-case name as one of its own, or nil.
func (c Catalog) ByName(name string) *Provider {
	return first(c, func(p *Provider) bool { return p.ProviderMatch.matches(name, AsWritten) })
}

// Maker returns the provider that claims a lower-case model name, or nil.
func (c Catalog) Maker(model string) *Provider {
	return first(c, func(p *Provider) bool { return p.ModelMatch.matches(model, AsWritten) })
}

// Model returns the first model that matches a lower-case name, among the
// provider's own and then its fallbacks'. It returns nil if none does.
func (c Catalog) Model(provider *Provider, name string, spelling Spelling) *Model {
	if model := c.match(provider, name, spelling); model != nil {
		return model
	}
	if dashed := dashDates(name); dashed != name {
		return c.match(provider, dashed, spelling)
	}
	return nil
}

func (c Catalog) match(provider *Provider, name string, spelling Spelling) *Model {
	matches := func(m *Model) bool { return m.Match.matches(name, spelling) }
	model := first(provider.Models, matches)
	for _, id := range provider.Fallbacks {
		if fallback := c.ByID(id); model == nil && fallback != nil {
			model = first(fallback.Models, matches)
		}
	}
	return model
}

var compactDate = regexp.MustCompile(`-20\d{6}\b`)

// dashDates rewrites -20240513 as -2024-05-13.
func dashDates(name string) string {
	return compactDate.ReplaceAllStringFunc(name, func(date string) string {
		if day, err := time.Parse("-20060102", date); err == nil {
			return day.Format("-2006-01-02")
		}
		return date
	})
}

func first[T any](items []*T, matches func(*T) bool) *T {
	if at := slices.IndexFunc(items, matches); at >= 0 {
		return items[at]
	}
	return nil
}
