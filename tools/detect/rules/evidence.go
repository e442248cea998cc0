package rules

import (
	"cmp"
	"context"
	"strings"

	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/otlp/redact"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/classifiers"
	"github.com/callboard/callboard/tools/query/field"
)

// maxReasonChars bounds the reason of a rule with many conditions.
const maxReasonChars = 400

// Classify runs the rule's built-in classifier on a trace. ok is false if the rule has none.
func (r *Rule) Classify(t *trace.Trace) (finding classifiers.Finding, ok bool) {
	if r.classifier == nil {
		return finding, false
	}
	var view classifiers.TraceView
	view.Reset(t)
	return r.classifier.Classify(&view, r.Covers), true
}

// Evidence says why a regex, conditional or pii rule flags a span. The excerpt is a short copy
// of the trace's text, and the reason has none of it.
func (r *Rule) Evidence(ctx context.Context, subject *field.Subject, span *trace.Span) (excerpt, reason string) {
	if r.entities != 0 {
		return r.maskedEvidence(span)
	}
	var descriptions, values []string
	for _, match := range r.condition.Matches(ctx, subject, span) {
		descriptions = append(descriptions, match.Description)
		switch {
		case match.End > 0:
			excerpt = cmp.Or(excerpt, excerptAround(match.Value.String(), match.End))
		case match.Field.Name == "status" && span.Error != "":
			excerpt = cmp.Or(excerpt, excerptAround(span.Error, 0))
		case match.Value.Kind != column.Null:
			values = append(values, match.Field.Name+": "+wire.Clip(match.Value.String(), excerptBytes))
		}
	}
	return cmp.Or(excerpt, excerptAround(strings.Join(values, ", "), 0)), wire.Clip(strings.Join(descriptions, " and "), maxReasonChars)
}

// maskedEvidence returns the text around the first entity that the rule finds in a span. Every
// kind of entity is masked before the text is cut, so that no part of one is left in it.
func (r *Rule) maskedEvidence(span *trace.Span) (excerpt, reason string) {
	for n, text := range textsOf(span) {
		found := redact.Find(text, r.entities)
		if len(found) == 0 {
			continue
		}
		end := len(redact.Redact(text[:found[0].End], redact.All))
		return excerptAround(redact.Redact(text, redact.All), end), textFields[n] + " holds " + redact.Present(text, r.entities).String()
	}
	return "", ""
}

// MatchedTexts returns the pieces of a flagged span's text that made the rule flag it, given the
// excerpt of its evidence. Unlike that excerpt, they hold the personal data that a pii rule found.
func (r *Rule) MatchedTexts(span *trace.Span, excerpt string) (texts []string) {
	const maxEntities = 50
	excerpt = strings.Trim(excerpt, "…")
	switch {
	case r.entities != 0:
		for _, text := range textsOf(span) {
			found := redact.Find(text, r.entities)
			for _, entity := range found[:min(len(found), maxEntities)] {
				texts = append(texts, text[entity.Start:entity.End])
			}
		}
		return texts
	case r.condition != nil:
		for _, pattern := range r.condition.Patterns() {
			texts = append(texts, pattern.FindAll(wire.UnescapeNested(excerpt, nil))...)
		}
	}
	if texts == nil {
		return []string{strings.TrimSuffix(excerpt, "...")}
	}
	return texts
}
