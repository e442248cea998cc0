package trace

// What a span's descendants have.
const (
	usageBelow uint8 = 1 << iota
	costBelow
	llmBelow
)

// descendantFlags returns, for each span, the flags that say what its descendants have.
// A walk up the tree stops at an ancestor that has the flags already, so the whole is
// linear.
func descendantFlags(spans []Span) []uint8 {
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

// computeTotals prices the spans, decides which of them count, and adds those up. It
// visits them in the given order, which has parents first.
func (t *Trace) computeTotals(order []int, prices Pricer) {
	belows := descendantFlags(t.Spans)
	covered := make([]bool, len(t.Spans)) // The span or an ancestor is counted.
	for _, i := range order {
		span, below := &t.Spans[i], belows[i]
		used := span.Usage.Total() > 0
		span.ModelCall = span.Kind == LLM && below&llmBelow == 0
		span.Counted = below&usageBelow == 0 && (used || (span.Priced && below&costBelow == 0))
		covered[i] = span.Counted || span.ParentIndex >= 0 && covered[span.ParentIndex]
		if used && !span.Priced {
			span.Cost, span.Priced = prices.price(span)
		}
		t.addToTotals(span)
		if span.unpriced(covered[i], prices) {
			span.Unpriced = true
			t.UnpricedCalls++
		}
	}
}

// unpriced reports whether the trace's cost leaves the span out for want of a
// price. A call that is covered by an ancestor's usage is left to that ancestor.
func (s *Span) unpriced(covered bool, prices Pricer) bool {
	if s.Priced || s.Counted {
		return !s.Priced
	}
	if covered || !s.ModelCall || s.Model == "" || s.Usage.Total() > 0 {
		return false
	}
	_, known := prices.price(s)
	return !known
}

// addToTotals adds a span to the trace's counts, and if it is Counted, to its usage and
// cost.
func (t *Trace) addToTotals(span *Span) {
	if span.Failed {
		t.Errors++
	}
	switch {
	case span.ModelCall:
		t.LLMCalls++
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
