package trace

import (
	"math"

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

// usage reconciles the counts. Providers disagree on whether the prompt includes
// the cache and the completion includes reasoning. The total tells, and so does
// a part that is larger than its whole, or a prompt that equals the count which
// a sender gives beside the cache.
func (f *facts) usage() Usage {
	u := Usage{
		Prompt: f.number(fieldPrompt), Completion: f.number(fieldCompletion),
		CacheRead: f.number(fieldCacheRead), CacheWrite: f.number(fieldCacheWrite),
	}
	cache, reasoning, total := u.CacheRead+u.CacheWrite, f.number(fieldReasoning), f.number(fieldTotal)
	if f.outranks(fieldUncached, fieldPrompt) || f.has(fieldCacheApart) && f.has(fieldUncached) && f.number(fieldUncached) == u.Prompt {
		u.Prompt, cache = f.number(fieldUncached)+cache, 0
	}
	excess := total - u.Total()
	if cache > u.Prompt || excess == cache+reasoning || (excess == cache && reasoning <= u.Completion) {
		u.Prompt += cache
	}
	if total-u.Total() == reasoning || (reasoning > u.Completion && excess != 0) {
		u.Completion += reasoning
	}
	if rest := total - u.Total(); rest > 0 {
		if !f.has(fieldPrompt) && !f.has(fieldUncached) {
			u.Prompt += rest
		} else if !f.has(fieldCompletion) {
			u.Completion += rest
		}
	}
	return u
}

// cost returns what the sender says the span cost.
func (f *facts) cost() (Cost, bool) {
	if f.has(fieldCost) {
		return Cost(f.number(fieldCost)), true
	}
	return Cost(f.number(fieldPromptCost) + f.number(fieldCompletionCost)),
		f.has(fieldPromptCost) || f.has(fieldCompletionCost)
}

// What a span's descendants have.
const (
	usageBelow uint8 = 1 << iota
	costBelow
	llmBelow
)

// descendants returns those flags for each span. A walk stops at an ancestor
// that has nothing to learn, so the whole is linear.
func descendants(spans []Span) []uint8 {
	below := make([]uint8, len(spans))
	for i := range spans {
		span := &spans[i]
		var has uint8
		if span.Usage.Total() > 0 {
			has |= usageBelow
		}
		if span.Priced {
			has |= costBelow
		}
		if span.Kind == LLM {
			has |= llmBelow
		}
		for up := span.ParentIndex; up >= 0 && below[up]&has != has; up = spans[up].ParentIndex {
			below[up] |= has
			if kind := spans[up].Kind; kind.IsTool() || kind == Agent {
				has &^= llmBelow
			}
		}
	}
	return below
}

// total prices the spans, decides which of them count, and adds those up.
func (t *Trace) total(prices Pricer) {
	for i, below := range descendants(t.Spans) {
		span := &t.Spans[i]
		used := span.Usage.Total() > 0
		span.ModelCall = span.Kind == LLM && below&llmBelow == 0
		span.Counted = below&usageBelow == 0 && (used || (span.Priced && below&costBelow == 0))
		if up := span.ParentIndex; span.Model == "" && span.Kind == LLM && up >= 0 && t.Spans[up].Kind == LLM {
			span.Model = t.Spans[up].Model
		}
		if used && !span.Priced {
			span.Cost, span.Priced = prices.price(span)
		}
		t.count(span)
		if t.unpriced(span, prices) {
			t.UnpricedCalls++
		}
	}
}

// unpriced reports whether the trace's cost leaves the span out for want of a price.
func (t *Trace) unpriced(span *Span, prices Pricer) bool {
	if span.Priced || span.Counted {
		return !span.Priced
	}
	if !span.ModelCall || span.Model == "" || span.Usage.Total() > 0 {
		return false
	}
	if up := span.ParentIndex; up >= 0 && t.Spans[up].Counted {
		return false // The parent answers for it.
	}
	_, known := prices.price(span)
	return !known
}

func (t *Trace) count(span *Span) {
	if span.Failed {
		t.Errors++
	}
	switch {
	case span.ModelCall:
		t.LLMCalls++
	case span.Kind.IsTool():
		t.ToolCalls++
	case span.Kind == Retriever:
		t.RetrievalCalls++
	}
	if span.Counted {
		t.Usage.Prompt += span.Usage.Prompt
		t.Usage.Completion += span.Usage.Completion
		t.Usage.CacheRead += span.Usage.CacheRead
		t.Usage.CacheWrite += span.Usage.CacheWrite
		t.Usage.CacheWriteHour += span.Usage.CacheWriteHour
		t.Cost = min(t.Cost+span.Cost, maxCost)
		t.Priced = t.Priced || span.Priced
	}
}
