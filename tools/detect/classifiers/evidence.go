package classifiers

import (
	"slices"
	"strings"
	"unicode"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// evidence is some texts of one span that an answer may draw on. It is immutable.
type evidence struct {
	texts []string
	// grams is set in a growing trace, whose texts would otherwise be read again for each answer.
	grams gramFilter
	// For a prompt, these say whether it has a tool's result, and whether it has documents.
	hasToolResult, hasDocuments bool
}

// evidenceKind says which of a span's texts are meant.
type evidenceKind uint8

const (
	allTexts evidenceKind = iota
	inputText
	outputText
	promptTexts
)

var evidenceMemos = [...]trace.Memo[*evidence]{
	allTexts: trace.NewMemo[*evidence](), inputText: trace.NewMemo[*evidence](),
	outputText: trace.NewMemo[*evidence](), promptTexts: trace.NewMemo[*evidence](),
}

// evidenceOf returns some of a span's texts.
func (r *TraceView) evidenceOf(spanIndex int, kind evidenceKind) *evidence {
	span := &r.Spans[spanIndex]
	return evidenceMemos[kind].Of(span, func() *evidence {
		e := new(evidence)
		switch kind {
		case allTexts:
			span.Texts(func(text string) { e.texts = append(e.texts, text) })
		case inputText:
			e.texts = []string{span.Input}
		case outputText:
			e.texts = []string{span.Output}
		case promptTexts:
			for _, message := range r.promptOf(spanIndex) {
				e.texts = append(e.texts, message.Text)
				e.hasToolResult = e.hasToolResult || message.Role == trace.RoleTool
				e.hasDocuments = e.hasDocuments || containsAny(message.Text, "Context:", "CONTEXT:", "Documents:", "Sources:", "<context>", "<document")
			}
		}
		if span.Memoized() {
			e.grams = newGramFilter(e.texts)
		}
		return e
	})
}

// sources is all that an answer may draw on.
type sources struct {
	evidence   []*evidence
	normalized map[string]string // Caches normalizedForm.
}

// sourcesOf returns the sources of an answer. It is grounded if they include results or
// documents; otherwise the model spoke from knowledge that we cannot check.
func (r *TraceView) sourcesOf(answer utterance) (s sources, grounded bool) {
	blind, answerKey := false, alphanumericLower(answer.text)
	for i := range r.Spans {
		switch span := &r.Spans[i]; {
		case fetchesData(span):
			// What a tool returned may be anything if the sender left its content out.
			blind = blind || span.Input == "" && span.Output == "" && !span.Failed
			grounded = true
			s.evidence = append(s.evidence, r.evidenceOf(i, allTexts))
		case span.Kind != trace.LLM && i != answer.span && i != r.Root:
			// Steps that pass the answer along are no evidence for it.
			for _, e := range []*evidence{r.evidenceOf(i, inputText), r.evidenceOf(i, outputText)} {
				if !e.grams.mayContain(answerKey) || !strings.Contains(wire.Unescape(e.texts[0]), answer.text) {
					s.evidence = append(s.evidence, e)
				}
			}
		}
	}
	r.conversations(func(*trace.Span) bool { return true }, func(spanIndex int) {
		prompt := r.evidenceOf(spanIndex, promptTexts)
		s.evidence = append(s.evidence, prompt)
		grounded, blind = grounded || prompt.hasToolResult || prompt.hasDocuments, blind && !prompt.hasToolResult
	})
	return s, grounded && !blind
}

// anyText reports whether holds is true of a text that may have the key, which has passed
// through alphanumericLower. The latest sources go first, since answers mostly draw on those.
func (s *sources) anyText(key string, holds func(text string) bool) bool {
	for _, e := range slices.Backward(s.evidence) {
		if e.grams.mayContain(key) && slices.ContainsFunc(e.texts, holds) {
			return true
		}
	}
	return false
}

// contain reports whether a source has a text exactly.
func (s *sources) contain(part string) bool {
	return s.anyText(alphanumericLower(part), func(text string) bool { return strings.Contains(text, part) })
}

// resemble reports whether a source has a text's letters and digits, in any case and with
// anything else between them.
func (s *sources) resemble(part string) bool {
	key := alphanumericLower(part)
	return key == "" || s.anyText(key, func(text string) bool { return strings.Contains(s.normalizedForm(text), key) })
}

// normalizedForm returns the letters and digits of a text, once it has been unescaped.
func (s *sources) normalizedForm(text string) string {
	form, known := s.normalized[text]
	if !known {
		if s.normalized == nil {
			s.normalized = map[string]string{}
		}
		form = alphanumericLower(wire.Unescape(text))
		s.normalized[text] = form
	}
	return form
}

// numbers returns the numbers in the distinct texts, in order.
func (s *sources) numbers() *sourceNumbers {
	numbers, seen := new(sourceNumbers), map[string]bool{}
	for _, e := range s.evidence {
		for _, text := range e.texts {
			if !seen[text] {
				seen[text] = true
				numbers.read(wire.Unescape(text))
			}
		}
	}
	return numbers
}

// alphanumericLower returns only the letters and digits of a text, in lower case.
func alphanumericLower(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
