package classifiers

import (
	"slices"
	"strings"
	"unicode"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// classifyHallucination flags an answer that claims success after a tool failed, or gives a
// detail that the trace does not support.
func classifyHallucination(r *TraceView, covers func(*trace.Span) bool) Finding {
	for _, answer := range r.answers(covers) {
		if answer.text == "" {
			continue
		}
		if finding := r.falseSuccess(answer); finding.Score > 0 {
			return finding
		}
		if s, invented := r.unsupportedDetail(answer); invented {
			return answer.finding(0.8, "the answer gives "+string(s.kind)+" that no input, tool result or document supports", s.at)
		}
	}
	return Finding{}
}

// unsupportedDetail returns the first detail of an answer that the trace does not support.
func (r *TraceView) unsupportedDetail(answer utterance) (detail, bool) {
	details := detailsOf(answer.text)
	if details == nil {
		return detail{}, false
	}
	sources, grounded := r.sources(answer)
	if !grounded {
		return detail{}, false
	}
	var amounts []detail
	var normalized string
	for _, s := range details {
		if s.kind == amountDetail {
			amounts = append(amounts, s)
			continue
		}
		if slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, s.text) }) {
			continue
		}
		if normalized == "" {
			normalized = alphanumericLower(wire.Unescape(strings.Join(sources, "\n")))
		}
		if !s.appearsIn(normalized) {
			return s, true
		}
	}
	if amounts == nil {
		return detail{}, false
	}
	var f sourceNumbers
	for _, source := range sources {
		f.read(wire.Unescape(source))
	}
	return f.unsupported(amounts, answer.text)
}

// sources returns the texts that an answer may draw on. It is grounded if they include
// results or documents; otherwise the model spoke from knowledge that we cannot check.
func (r *TraceView) sources(answer utterance) (sources []string, grounded bool) {
	blind := false
	seen := map[string]struct{}{"": {}}
	add := func(text string) {
		before := len(seen)
		seen[text] = struct{}{}
		if len(seen) > before {
			sources = append(sources, text)
		}
	}
	for i := range r.Spans {
		switch span := &r.Spans[i]; {
		case fetchesData(span):
			// What a tool returned may be anything if the sender left its content out.
			blind = blind || span.Input == "" && span.Output == "" && !span.Failed
			grounded = true
			span.Texts(add)
		case span.Kind != trace.LLM && i != answer.span && i != r.Root:
			// Steps that pass the answer along are no evidence for it.
			for _, text := range []string{span.Input, span.Output} {
				if !strings.Contains(wire.Unescape(text), answer.text) {
					add(text)
				}
			}
		}
	}
	r.conversations(func(*trace.Span) bool { return true }, func(spanIndex int) {
		for _, message := range r.messagesOf(spanIndex).in {
			add(message.Text)
			if message.Role == trace.RoleTool {
				grounded, blind = true, false
			}
			grounded = grounded || containsAny(message.Text, "Context:", "CONTEXT:", "Documents:", "Sources:", "<context>", "<document")
		}
	})
	return sources, grounded && !blind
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

// appearsIn reports whether sources, already passed through alphanumericLower, hold an id or a
// link in another form: ORD-4471 as 4471, or a link as a host and a relative path.
func (s detail) appearsIn(sources string) bool {
	has := func(part string) bool { return strings.Contains(sources, alphanumericLower(part)) }
	if s.kind == idDetail {
		number := strings.TrimLeftFunc(s.text, func(r rune) bool { return !isDigit(r) })
		return has(s.text) || len(number) >= 4 && has(number)
	}
	link, _, _ := strings.Cut(s.text, "#")
	if _, rest, ok := strings.Cut(link, "://"); ok {
		link = rest
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(link, "www."), "/")
	return has(host) && has(path)
}
