package traces

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	maxMatchedSpans = 3
	snippetChars    = 160
	snippetLead     = 60 // Characters before the match.
	longPromptBytes = 16 << 10
)

// MatchedSpan is a span that matches a query, with a snippet of the matching text.
type MatchedSpan struct {
	SpanID  trace.SpanID `json:"span_id"`
	Name    string       `json:"span_name"`
	Kind    trace.Kind   `json:"span_type"`
	Snippet string       `json:"snippet"`
}

// snippetFinder finds a query's clauses in traces by the rules that the index was built with.
type snippetFinder struct {
	clauses  []analysis.Clause
	sieve    analysis.Prefilter
	passages analysis.Passages
	ranges   map[analysis.Term]*[]analysis.Range // In the current passage, for the query's terms.
	starts   map[uint32]int                      // The byte offset of each of those positions.
}

// match is the best passage of a text or a span.
type match struct {
	clauses int // How many stand in the passage.
	passage string
	at      int
	// repeat means that an earlier span has the same text.
	repeat bool
	span   *trace.Span
}

func newSnippetFinder(clauses []analysis.Clause, sieve analysis.Prefilter) *snippetFinder {
	f := &snippetFinder{clauses: clauses, sieve: sieve, ranges: map[analysis.Term]*[]analysis.Range{}, starts: map[uint32]int{}}
	for _, clause := range clauses {
		for _, term := range clause.Terms() {
			f.ranges[term] = new([]analysis.Range)
		}
	}
	return f
}

// compareMatches orders matches with the most clauses first, and an original before its repeats.
func compareMatches(a, b match) int {
	if order := cmp.Compare(b.clauses, a.clauses); order != 0 || a.repeat == b.repeat {
		return order
	}
	if a.repeat {
		return 1
	}
	return -1
}

// matchedSpans returns the spans that match the query best. It prefers those with most of the
// query, and among them the ones that first said it to the ones that quote it.
func (f *snippetFinder) matchedSpans(t *trace.Trace) (spans []MatchedSpan) {
	if len(f.clauses) == 0 {
		return nil
	}
	f.passages.Reset()
	var best []match
	matching := map[string]match{} // Texts that matched, since passages are handed out once.
	for n := range t.Spans {
		if !f.mayRank(&t.Spans[n], best) {
			continue
		}
		var found match
		t.Spans[n].Texts(func(text string) {
			if m := f.inText(text, matching); compareMatches(m, found) < 0 {
				found = m
			}
		})
		found.span = &t.Spans[n]
		if found.clauses == 0 {
			continue
		}
		best = append(best, found)
		slices.SortStableFunc(best, compareMatches)
		best = best[:min(len(best), maxMatchedSpans)]
		if len(best) == maxMatchedSpans && compareMatches(best[len(best)-1], match{clauses: len(f.clauses)}) == 0 {
			break
		}
	}
	for _, m := range best {
		spans = append(spans, MatchedSpan{m.span.ID, wire.Clip(m.span.Name, maxName), m.span.Kind, Snippet(m.passage, m.at)})
	}
	return spans
}

var spanTerms = trace.NewMemo[analysis.TermSet]()

// mayRank reports whether a span may have enough of the query's words to be among the best matches.
// It spares a growing trace, which is searched again and again, a scan of all its text.
func (f *snippetFinder) mayRank(span *trace.Span, best []match) bool {
	// A long prompt is mostly the conversation so far, which the scan passes over more quickly.
	if !span.Memoized() || span.Kind == trace.LLM && len(span.Input) > longPromptBytes {
		return true
	}
	terms := spanTerms.Of(span, func() analysis.TermSet { return analysis.NewTermSet(span.Texts) })
	var most match
	for _, clause := range f.clauses {
		if terms.MayMatch(clause) {
			most.clauses++
		}
	}
	return most.clauses > 0 && (len(best) < maxMatchedSpans || compareMatches(most, best[len(best)-1]) < 0)
}

// inText returns the best passage of a text. matching caches the texts that have matched.
func (f *snippetFinder) inText(text string, matching map[string]match) (best match) {
	if known, ok := matching[text]; ok {
		known.repeat = true
		return known
	}
	f.passages.Add(text, func(passage string) {
		if m := f.inPassage(passage); m.clauses > best.clauses {
			best = m
		}
	})
	if best.clauses > 0 {
		matching[text] = best
	}
	return best
}

// inPassage counts the clauses in a passage, and locates the rarest of them.
func (f *snippetFinder) inPassage(passage string) match {
	position := uint32(0)
	note := func(term analysis.Term, width, start int) {
		if ranges := f.ranges[term]; ranges != nil {
			*ranges, f.starts[position] = append(*ranges, analysis.Range{Start: position, End: position + uint32(width)}), start
		}
	}
	f.sieve.Scan(passage, func(token analysis.Token) {
		if token.Whole != 0 {
			note(token.Whole, token.Width, token.Start)
		}
		if token.Term != 0 {
			note(token.Term, 1, token.Start)
		}
		position++
	})
	found := match{passage: passage}
	if len(f.starts) == 0 {
		return found
	}
	rarest := 0
	for _, clause := range f.clauses {
		ranges := clause.Match(func(term analysis.Term) []analysis.Range { return *f.ranges[term] })
		if len(ranges) == 0 {
			continue
		}
		found.clauses++
		if rarest == 0 || len(ranges) < rarest {
			rarest, found.at = len(ranges), f.starts[ranges[0].Start]
		}
	}
	for _, ranges := range f.ranges {
		*ranges = (*ranges)[:0]
	}
	clear(f.starts)
	return found
}

// Snippet returns about 160 characters around a byte offset, on one line.
func Snippet(text string, at int) string {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	from := at
	for range snippetLead {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		from -= size
	}
	if space := strings.IndexAny(text[from:at], " \n"); from > 0 && space >= 0 {
		from += space + 1
	}
	part := wire.Clip(text[from:], snippetChars)
	snippet := strings.Join(strings.Fields(part), " ")
	if from > 0 {
		snippet = "..." + snippet
	}
	if from+len(part) < len(text) {
		snippet += "..."
	}
	return snippet
}
