package console

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/protocol/wire"
)

// highlighter finds what a page marks in the texts of traces. The zero value marks nothing.
type highlighter struct {
	// terms are those of a search, so a word is marked in each form that the search finds.
	terms map[analysis.Term]bool
	// passages are marked wherever they occur exactly.
	passages []string
}

func newHighlighter(query string, passages []any) highlighter {
	h := highlighter{terms: map[analysis.Term]bool{}, passages: slices.Compact(normalized(textsOf(passages)))}
	for _, clause := range analysis.Parse(query, false) {
		for _, term := range clause.Terms() {
			h.terms[term] = true
		}
	}
	return h
}

// byteRange is the bytes of a text from start up to, but not including, end.
type byteRange struct{ start, end int }

// maxMarks bounds the marks in one text.
const maxMarks = 500

// find returns the parts of a text to mark, in order of their starts. They may overlap.
func (h highlighter) find(text string) (found []byteRange) {
	if len(h.terms) > 0 {
		analysis.Scan(text, func(token analysis.Token) {
			end := min(token.End, len(text))
			if (h.terms[token.Term] || h.terms[token.Whole]) && token.Start < end && utf8.ValidString(text[token.Start:end]) {
				found = append(found, byteRange{token.Start, end})
			}
		})
	}
	for _, passage := range h.passages {
		passage = readable(passage)
		for at := 0; len(found) < maxMarks; at += len(passage) {
			skipped := strings.Index(text[at:], passage)
			if skipped < 0 {
				break
			}
			at += skipped
			found = append(found, byteRange{at, at + len(passage)})
		}
	}
	slices.SortFunc(found, func(a, b byteRange) int { return cmp.Compare(a.start, b.start) })
	return found[:min(len(found), maxMarks)]
}

// markedText is plain text and the marked text that follows it, for the template "marked".
type markedText struct{ Text, Marked string }

// Mark returns a text from a trace, made readable and split at the parts to highlight.
func (r *pageRequest) Mark(value any) (parts []markedText) {
	text, at := readable(textOf(value)), 0
	for _, found := range r.highlighter.find(text) {
		if found.end > at {
			start := max(at, found.start)
			parts, at = append(parts, markedText{text[at:start], text[start:found.end]}), found.end
		}
	}
	return append(parts, markedText{Text: text[at:]})
}

var unicodeEscapes = regexp.MustCompile(`(\\+u[0-9a-fA-F]{4})+`)

// readable replaces escapes such as \u7533 with their characters. One that would be invisible, or
// would change where a quoted string ends, stays as it is.
func readable(text string) string {
	if !strings.Contains(text, `\u`) {
		return text
	}
	const zeroWidthJoiner = '\u200d' // It is part of many emoji.
	return unicodeEscapes.ReplaceAllStringFunc(text, func(escapes string) string {
		plain := wire.UnescapeNested(escapes, nil)
		if strings.ContainsFunc(plain, func(c rune) bool {
			return c == '"' || c == '\\' || c == utf8.RuneError || !unicode.IsGraphic(c) && c != zeroWidthJoiner
		}) {
			return escapes
		}
		return plain
	})
}
