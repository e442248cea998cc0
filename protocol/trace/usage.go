package trace

import (
	"cmp"
	"math"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// A span that claims more than these is wrong, and the claim is ignored. They
// keep every sum far from overflow.
const (
	maxTokens      = 1 << 34
	maxCost   Cost = 1e6 * 1e9
)

// Call is what the price of one model call depends on. The names are as the
// sender spelled them, and Provider and ServiceTier may be empty.
type Call struct {
	Provider, Model, ServiceTier string
	At                           wire.Time // When the call started.
	Usage                        Usage
}

// Pricer gives the cost of a call, or false if it has no price.
type Pricer func(Call) (Cost, bool)

// price returns the list price of a span's usage.
func (p Pricer) price(span *Span) (Cost, bool) {
	if p == nil || span.Model == "" {
		return 0, false
	}
	call := Call{Provider: span.Provider, Model: span.Model, ServiceTier: span.ServiceTier, At: span.Start, Usage: span.Usage}
	if cost, ok := p(call); ok && cost >= 0 && cost <= maxCost {
		return cost, true
	}
	return 0, false
}

// tokenCount reads a number of tokens, and refuses one that is negative or above
// maxTokens.
func tokenCount(value Value) (Value, bool) {
	n, ok := value.number()
	return Int(int64(n)), ok && n >= 0 && n <= maxTokens
}

// dollars reads a stated cost as a Cost.
func dollars(value Value) (Value, bool) {
	usd, ok := value.number()
	return Int(int64(math.Round(usd * 1e9))), ok && usd >= 0 && usd <= maxCost.USD()
}

// itemizedDollars reads an object of costs: its total, or else the sum of its items.
func itemizedDollars(value Value) (Value, bool) {
	items := ParseAttrs([]byte(value.Text()))
	if total, ok := items.Get("total"); ok {
		return dollars(total)
	}
	sum := 0.0
	for _, item := range items {
		sum += item.Value.Float()
	}
	cost, ok := dollars(Float(sum))
	return cost, ok && len(items) > 0
}

// readCall sets the span's kind, and what its price depends on. The counts in a
// provider's own response win over the copy that an instrumentation made of them.
func (s *Span) readCall(f *fieldValues) {
	declared := Kind(f.text(fieldKind))
	var r providerResponse
	// An outer span may repeat the response to its last call beside the sum of all.
	if declared == "" || declared == LLM || declared == Embedding {
		r.readUsage(gjson.Parse(DictAsJSON(f.text(fieldUsageObject))))
		r.read(f.text(fieldResponse))
	}
	langfuse, langfuseTier := readLangfuseUsage(f.text(fieldLangfuseUsage))
	c := f.counts().overriddenBy(langfuse)
	s.Kind = f.kind(s.Name, c.overriddenBy(r.tokenCounts).usage())
	if s.Kind == LLM && !f.has(fieldResponse) {
		r.readOutput(f.text(fieldOutput))
	}
	s.Usage = c.overriddenBy(r.tokenCounts).usage()
	s.ReportsCache = s.Usage.CacheRead > 0 || f.has(fieldCacheRead)

	s.Model, s.Provider = f.model(), f.text(fieldProvider)
	if s.Kind == LLM && !f.has(fieldModel) {
		s.Model = cmp.Or(r.model, s.Model)
	}
	s.ServiceTier = cmp.Or(f.text(fieldTier), r.tier, langfuseTier, f.text(fieldRequestedTier))
	s.Cost, s.Priced = f.cost()
	if !s.Priced {
		s.Cost, s.Priced = r.cost, r.priced
	}
}

// cost returns what the sender says the span cost.
func (f *fieldValues) cost() (Cost, bool) {
	if f.has(fieldCost) {
		return Cost(f.number(fieldCost)), true
	}
	return Cost(f.number(fieldPromptCost) + f.number(fieldCompletionCost)),
		f.has(fieldPromptCost) || f.has(fieldCompletionCost)
}
