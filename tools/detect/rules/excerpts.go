package rules

import (
	"context"
	"time"
	"unicode/utf8"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/tools/detect/regexset"
)

const (
	excerptBytes = 240
	bytesAfter   = 80 // Of those, how many follow the match.
	// locateTimeout bounds the second reading of a span, which only chooses what to show.
	locateTimeout = 50 * time.Millisecond
)

// textFields are the fields that have excerpts, in the order of textsOf.
var textFields = [...]string{"input", "output", "error"}

func textsOf(span *trace.Span) [len(textFields)]string {
	return [...]string{span.Input, span.Output, span.Error}
}

// A locator returns where the first thing that it looks for ends.
type locator func(ctx context.Context, text string) (end int, found bool)

func patternLocator(pattern *regexset.Pattern) locator {
	set := regexset.NewSet([]*regexset.Pattern{pattern})
	return func(ctx context.Context, text string) (int, bool) {
		matches, _ := set.Append(ctx, nil, text) // Out of time, nothing is found.
		if len(matches) == 0 {
			return 0, false
		}
		return matches[0].End, true
	}
}

// Excerpts returns short copies of what made the rule flag a span: the text around
// each match, or the start of each text if no match was the cause.
func (r *Rule) Excerpts(span *trace.Span) (input, output, failure string) {
	ctx, cancel := context.WithTimeout(context.Background(), locateTimeout)
	defer cancel()
	texts := textsOf(span)
	var shown [len(texts)]string
	for n, text := range texts {
		for _, locate := range r.locators[n] {
			if end, found := locate(ctx, text); found {
				shown[n] = excerptAround(text, end)
				break
			}
		}
	}
	if shown == [len(texts)]string{} {
		for n, text := range texts {
			shown[n] = excerptAround(text, 0)
		}
	}
	return shown[0], shown[1], shown[2]
}

// excerptAround returns a copy of up to excerptBytes of text around an offset, with ellipses
// where it is cut.
func excerptAround(text string, at int) string {
	end := min(max(at+bytesAfter, excerptBytes), len(text))
	start := max(end-excerptBytes, 0)
	var excerpt []byte
	if start > 0 {
		excerpt = append(excerpt, "…"...)
	}
	excerpt = append(excerpt, text[runeStart(text, start):runeStart(text, end)]...)
	if end < len(text) {
		excerpt = append(excerpt, "…"...)
	}
	return string(excerpt)
}

func runeStart(text string, at int) int {
	for least := max(at-utf8.UTFMax, 0); at > least && at < len(text) && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}
