package prices

import (
	"slices"
	"strings"

	"github.com/callboard/callboard/protocol/trace"
)

// The service tiers that change a price.
const (
	flex     = "flex"
	batch    = "batch"
	priority = "priority"
)

// tierFactors multiply the standard cost, by provider and tier, for models that have no
// rates for the tier in the catalog. They are the providers' published figures, and
// docs/conventions.md gives the sources.
var tierFactors = map[string]map[string]float64{
	"anthropic": {batch: 0.5},
	"aws":       {batch: 0.5, flex: 0.5, priority: 1.75},
	"azure":     {batch: 0.5, flex: 0.5},
	"google":    {batch: 0.5, flex: 0.5, priority: 1.8},
	"openai":    {batch: 0.5, flex: 0.5},
}

// serviceTier returns the catalog's name for a tier such as "ON_DEMAND_FLEX".
func serviceTier(stated string) string {
	stated = normalize(stated)
	for _, tier := range [...]string{flex, batch, priority} {
		if strings.Contains(stated, tier) {
			return tier
		}
	}
	return stated
}

// cost returns the US dollars that a call costs. A tier with no known rates costs the standard ones.
func (l listing) cost(call trace.Call) (float64, bool) {
	at, tier := call.At.Go(), serviceTier(call.ServiceTier)
	standard, ok := l.model.Cost(call.Usage, at)
	if !ok || tier == "" {
		return standard, ok
	}
	factor, published := tierFactors[l.provider.ID][tier]
	// A model that the provider resells has its maker's standard rates, but not its tiers.
	if slices.Contains(l.provider.Models, l.model) {
		usd, listed := l.model.TierCost(tier, call.Usage, at)
		if !listed && published && tier == flex {
			usd, listed = l.model.TierCost(batch, call.Usage, at) // Flex is sold at the batch rates.
		}
		if listed {
			return usd, true
		}
	}
	if published {
		return standard * factor, true
	}
	return standard, true
}
