package trace

import (
	"cmp"
	"slices"
	"strings"
)

// placeholders are what senders write when they do not know a name.
var placeholders = []string{
	"none", "unknown", "null", "nil", "<nil>", "undefined", "n/a", "unspecified",
	"<unknown>", "unknown_model", "unknown-model", "unknown model",
}

func isPlaceholder(name string) bool {
	name = strings.TrimSpace(name)
	return slices.ContainsFunc(placeholders, func(p string) bool { return len(p) == len(name) && strings.EqualFold(p, name) })
}

// model returns the model's name, or a placeholder if the span has nothing better.
func (f *fieldValues) model() string {
	return cmp.Or(f.text(fieldModel), f.text(fieldPlaceholderModel))
}

// inheritModels gives a model call that names no model that of its nearest
// ancestor with one. The search ends at a tool, or at an agent without a model,
// because the calls beneath those may be to any model. order has parents first.
func (t *Trace) inheritModels(order []int) {
	sources := make([]*Span, len(t.Spans)) // The span whose model each one passes down.
	for _, i := range order {
		span := &t.Spans[i]
		var source *Span
		if span.ParentIndex >= 0 {
			source = sources[span.ParentIndex]
		}
		named := span.Model != "" && !isPlaceholder(span.Model)
		if source != nil && (span.Kind == LLM || span.Kind == Unknown && span.Usage.Total() > 0) {
			if !named {
				span.Kind, span.Model, span.Provider = LLM, source.Model, cmp.Or(span.Provider, source.Provider)
				named = true
			}
			if source.Kind == LLM {
				span.ServiceTier = cmp.Or(span.ServiceTier, source.ServiceTier)
			}
		}
		switch {
		case span.Kind.IsTool() || span.Kind == Embedding || span.Kind == Reranker:
		case named:
			sources[i] = span
		case span.Kind != Agent:
			sources[i] = source
		}
	}
}
