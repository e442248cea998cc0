package prices

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/callboard/callboard/protocol/trace/prices/genaiprices"
)

// resolvedPrice is the price that a name resolves to: an override, a listing, or neither.
type resolvedPrice struct {
	override *override
	regional bool // The override's regional factor applies.
	listing
}

// A listing is a model of the catalog, and the provider that served it.
type listing struct {
	provider *genaiprices.Provider
	model    *genaiprices.Model
}

// A resolver finds the price for a provider and a model, both in lower case.
type resolver struct {
	catalog   genaiprices.Catalog
	overrides overrides
}

// resolve returns the operator's override for a model, or else its listing in the
// catalog. A model that is served locally has no listing.
func (r resolver) resolve(provider, name string) resolvedPrice {
	if found := r.findOverride(provider, name); found.override != nil {
		return found
	}
	if r.catalog.ByID(provider) == nil && localProvider.MatchString(provider) || localModel.MatchString(name) {
		return resolvedPrice{}
	}
	found := r.findListing(r.findProvider(provider), name)
	if found.model != nil {
		if replaced := r.overrides[dashed(normalize(found.model.ID))]; replaced != nil {
			return resolvedPrice{override: replaced}
		}
	}
	return resolvedPrice{listing: found}
}

// findOverride takes off, one at a time, the parts of a name that only say where it is
// served and which version it is, until what is left is exactly an override's name.
func (r resolver) findOverride(provider, name string) resolvedPrice {
	if len(r.overrides) == 0 {
		return resolvedPrice{}
	}
	if found := r.overrides[dashed(provider+"/"+name)]; found != nil {
		return resolvedPrice{override: found}
	}
	for {
		if found := r.overrideOfVersion(name); found != nil {
			return resolvedPrice{override: found, regional: strings.HasPrefix(name, "amazon.")}
		}
		if b, ok := parseBedrock(name); ok {
			if found := cmp.Or(r.overrideOfVersion(b.id), r.overrideOfVersion(b.resold)); found != nil {
				return resolvedPrice{override: found, regional: !b.global}
			}
		}
		prefix, rest, ok := cutPrefix(name)
		if !ok || localModel.MatchString(prefix+"/") {
			return resolvedPrice{}
		}
		name = rest
	}
}

// overrideOfVersion returns the override for a name or for the model that it is a
// version of. A snapshot that the catalog prices apart keeps its own price.
func (r resolver) overrideOfVersion(name string) *override {
	for _, shorter := range withoutVersions(name) {
		found := cmp.Or(r.overrides[dashed(shorter)], r.overrides[dashed(aliases[dashed(shorter)])])
		if found == nil {
			continue
		}
		snapshot, general := r.atMaker(name).model, r.atMaker(shorter).model
		if snapshot != nil && general != nil && snapshot != general && !strings.HasSuffix(name, "-latest") {
			return nil
		}
		return found
	}
	return nil
}

// providerIDs maps the first word of a provider's name to its id in the catalog, where they differ.
var providerIDs = map[string]string{
	"az": "azure", "azureopenai": "azure", "bedrock": "aws", "gcp": "google", "vertex": "google", "x": "x-ai", "xai": "x-ai",
	"togetherai": "together", "fireworksai": "fireworks", "zhipu": "zhipuai", "z": "zai",
}

// findProvider returns the provider of a name such as "aws.bedrock" or "openai.chat", or nil.
// The first word decides before the catalog's own rules, which read "azure.ai.openai" as OpenAI.
func (r resolver) findProvider(name string) *genaiprices.Provider {
	word := name
	if end := strings.IndexFunc(name, func(c rune) bool { return !unicode.IsLetter(c) }); end >= 0 {
		word = name[:end]
	}
	return cmp.Or(r.catalog.ByID(name), r.catalog.ByID(cmp.Or(providerIDs[word], word)), r.catalog.ByName(name))
}

// findListing looks for a model at the stated provider, which may be nil, then at a
// provider that a prefix of its name states, and then at its maker.
func (r resolver) findListing(stated *genaiprices.Provider, name string) listing {
	if found := r.atProvider(stated, name); found.model != nil || openWeights.MatchString(name) {
		return found
	}
	prefix, rest, hasPrefix := cutPrefix(name)
	if host := r.findProvider(prefix); host != nil {
		if found := r.findListing(host, rest); found.model != nil {
			return found
		}
		hasPrefix = false
	}
	if found := r.atBedrock(name); found.model != nil {
		return found
	}
	if found := r.atMaker(name); found.model != nil || !hasPrefix {
		return found
	}
	return r.findListing(stated, rest)
}

// atProvider looks for a model at one provider, which may be nil: first under the
// name as it is, and then under its other spellings.
func (r resolver) atProvider(provider *genaiprices.Provider, name string) listing {
	if provider == nil {
		return listing{}
	}
	names := withoutVersions(name)
	bare := names[len(names)-1]
	if alias, ok := aliases[dashed(bare)]; ok {
		names = append(names, alias)
	}
	for _, name := range append(names, bare+"-latest") {
		model := r.catalog.Model(provider, name, genaiprices.AsWritten)
		if model == nil {
			model = r.catalog.Model(provider, dashed(name), genaiprices.Dashed)
		}
		if model != nil {
			return listing{provider, model}
		}
	}
	return listing{}
}

// atBedrock looks for a name of Bedrock's form, whichever provider the sender states.
func (r resolver) atBedrock(name string) listing {
	b, ok := parseBedrock(name)
	aws := r.catalog.ByID("aws")
	if !ok || aws == nil {
		return listing{}
	}
	if found := r.atProvider(aws, name); found.model != nil {
		return found
	}
	if !b.global {
		// The catalog lists some models in only some regions, and some only with their date.
		if found := cmp.Or(r.atProvider(aws, b.id), r.atProvider(aws, "us."+b.id)); found.model != nil {
			return found
		}
		dated := "regional-" + dashed(slices.Min(withoutVersions(b.id))) + "-20"
		if at := slices.IndexFunc(aws.Models, func(m *genaiprices.Model) bool { return strings.HasPrefix(dashed(m.ID), dated) }); at >= 0 {
			return listing{aws, aws.Models[at]}
		}
	}
	return r.atMaker(cmp.Or(b.resold, b.id))
}

// otherMakers make models that the catalog does not attribute by name, such as text-embedding-3-small.
var otherMakers = []string{"openai", "cohere", "perplexity"}

// atMaker looks for a model at the provider that makes it. That the maker serves a
// model free of charge says nothing about a call that may have gone elsewhere.
func (r resolver) atMaker(name string) listing {
	found := r.atProvider(r.catalog.Maker(name), name)
	for _, id := range otherMakers {
		if found.model == nil {
			found = r.atProvider(r.catalog.ByID(id), name)
		}
	}
	if found.model != nil && found.model.Free() {
		return listing{}
	}
	return found
}
