package fixes

import (
	"regexp"
	"slices"
	"strings"
)

// TextChange gives a field of a fix a text that a person wrote.
type TextChange struct {
	// Field holds the stored text, with its markers.
	Field *string
	Text  string
}

// source is a quotation whose text is known, and can so be found in an edit.
type source struct {
	Quotation
	text string
	// tokens are the words of the text, without its quote marks.
	tokens []token
	// marked means that the text has quote marks. The others are parts that an edit kept.
	marked bool
	// removed means that the trace is deleted or expired.
	removed bool
}

// usage says how the fields of one edit used a source before the edit.
type usage struct {
	// altered means that the edit leaves fewer whole copies of the source than it found.
	altered bool
	// before and after hold the words on either side of each marker.
	before, after map[string]bool
}

// matcher finds the quotations of one fix in texts that a person wrote, and replaces
// them with markers. It does no I/O.
//
// People edit the text that they were shown, in which markers are expanded. A part of it
// that differs from every stored quotation becomes a new quotation of the same trace, so
// the fix reads exactly as it was typed for as long as the trace exists.
type matcher struct {
	byMarker, byText map[string]*source
	// wordings holds the words of each source, as joinWords gives them.
	wordings map[string]bool
	// positions lists where each word occurs in the sources.
	positions map[string][]position
	// common are the words that say nothing about where a text came from.
	common map[string]bool
	// removed is a quotation whose trace is gone, if the fix has one.
	removed *Quotation

	// usages describes the edit in hand.
	usages map[*source]*usage

	// added are the new quotations, and dropped reports whether text of a removed trace was found.
	added   Quotations
	dropped bool
}

type position struct {
	source *source
	at     int
}

// maxPositions bounds the places kept for one word, and so the work for each word of an edit.
const maxPositions = 64

// newMatcher returns a matcher with no sources. unquoted is the server's own wording of
// the fix, whose words stay in it whatever is deleted.
func newMatcher(unquoted string) *matcher {
	m := &matcher{
		byMarker: map[string]*source{}, byText: map[string]*source{},
		wordings: map[string]bool{}, positions: map[string][]position{}, common: map[string]bool{},
	}
	for _, t := range tokenize(stopWords + " " + unquoted) {
		m.common[t.word] = true
	}
	return m
}

// markedText matches a quotation as the server writes it, or with some of its marks lost.
var markedText = regexp.MustCompile("[\"“]`[^`]*`[\"”](?:\\s*\\(quoted\\))?|(?:[\"“][^\\s\"“”`][^\"“”`]*[\"”]|`[^\\s`][^`]*`)\\s*\\(quoted\\)")

const quotedLabel = "(quoted)"

// quotedWords returns the words of a quotation, without its label.
func quotedWords(text string) []token { return tokenize(strings.TrimSuffix(text, quotedLabel)) }

// addSource makes a quotation's text known. The text of a deleted trace is empty. A
// quotation of another fix has no marker.
func (m *matcher) addSource(q Quotation, text string, removed bool) *source {
	if removed {
		m.removed = &q
	}
	if text == "" {
		return nil
	}
	s := &source{Quotation: q, text: text, tokens: quotedWords(text), marked: markedText.MatchString(text), removed: removed}
	if q.Marker != "" && m.byMarker[q.Marker] == nil {
		m.byMarker[q.Marker] = s
	}
	if known := m.byText[text]; known == nil || known.removed || known.Marker == "" {
		m.byText[text] = s
	}
	m.wordings[joinWords(s.tokens)] = true
	for at, t := range s.tokens {
		if len(m.positions[t.word]) < maxPositions {
			m.positions[t.word] = append(m.positions[t.word], position{s, at})
		}
	}
	return s
}

// apply makes the changes of one edit, with markers in place of the quoted text.
func (m *matcher) apply(changes []TextChange) {
	var previous, typed strings.Builder
	for _, change := range changes {
		previous.WriteString(*change.Field + "\n")
		typed.WriteString(change.Text + "\n")
	}
	m.findUsages(previous.String(), typed.String())
	// Quote marks come first in every field, since they can reveal a source.
	for _, change := range changes {
		*change.Field = markedText.ReplaceAllStringFunc(change.Text, func(text string) string { return m.replaceMarked(text, previous.String()) })
	}
	for _, change := range changes {
		*change.Field = m.replaceRuns(*change.Field)
	}
}

// contextWords is how many words on one side of a quotation identify its place.
const contextWords = 2

func wordsBefore(tokens []token, at int) string { return joinWords(tokens[max(0, at-contextWords):at]) }
func wordsFrom(tokens []token, at int) string {
	return joinWords(tokens[at:min(len(tokens), at+contextWords)])
}

// findUsages sets usages for an edit that replaces the stored text previous with typed.
func (m *matcher) findUsages(previous, typed string) {
	m.usages = map[*source]*usage{}
	tokens := tokenize(previous)
	for at, t := range tokens {
		s := m.byMarker[previous[t.start:t.end]]
		if s == nil {
			continue
		}
		if m.usages[s] == nil {
			kept := strings.Count(typed, s.text) + strings.Count(typed, s.Marker)
			m.usages[s] = &usage{kept < strings.Count(previous, s.Marker), map[string]bool{}, map[string]bool{}}
			m.byText[s.text] = s // Of two traces with the same text, the one already quoted here stays so.
		}
		m.usages[s].before[wordsBefore(tokens, at)] = at > 0
		m.usages[s].after[wordsFrom(tokens, at+1)] = at+1 < len(tokens)
	}
}

// replaceMarked returns the marker for a text in quote marks, or the text if it is the
// person's own.
//
// The text of a deleted trace cannot be compared with anything. So in a fix that has lost
// a quotation, a new text that is labelled as quoted and has no other source is taken to
// come from a copy that was made before the deletion.
func (m *matcher) replaceMarked(text, previous string) string {
	if s := m.byText[text]; s != nil {
		return m.markerFor(s, text)
	}
	tokens := quotedWords(text)
	var best run
	if runs := m.findRuns(text, tokens); len(runs) > 0 {
		best = slices.MaxFunc(runs, compareRuns)
	}
	used := m.usages[best.source]
	edited := best.weight > 0 && used != nil && used.altered
	contained := best.weight > 0 && best.length == len(tokens)
	stale := m.removed != nil && strings.HasSuffix(text, quotedLabel) && !strings.Contains(previous, text)
	switch {
	case edited || contained || best.quoted && !stale:
		return m.markerFor(best.source, text)
	case stale:
		return m.markerFor(m.addSource(*m.removed, text, true), text)
	}
	return text
}

// replaceRuns puts markers in place of the quoted runs of words in a text.
func (m *matcher) replaceRuns(text string) string {
	tokens := tokenize(text)
	var replaced strings.Builder
	done := 0
	for _, r := range m.findRuns(text, tokens) {
		if r.quoted {
			start, end := tokens[r.first].start, tokens[r.first+r.length-1].end
			replaced.WriteString(text[done:start])
			replaced.WriteString(m.markerFor(r.source, text[start:end]))
			done = end
		}
	}
	return replaced.String() + text[done:]
}

// markerFor returns the marker of a text that comes from a source, and adds a quotation
// if the fix has none for it.
func (m *matcher) markerFor(s *source, text string) string {
	if s.removed {
		m.dropped = true
		return s.Marker
	}
	if known := m.byText[text]; known != nil && known.Trace == s.Trace && known.Marker != "" {
		return known.Marker
	}
	added := m.addSource(m.added.add(s.Trace, text), text, false)
	m.byText[text] = added
	return added.Marker
}
