package fixes

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// run is a sequence of words that an edited text shares with a source.
type run struct {
	position
	// first is the index of its first token in the edited text.
	first, length int
	// weight is the sum of its words' weights.
	weight int
	// quoted means that it is taken for a quotation, and not for the person's own words.
	quoted bool
}

const (
	// distinctiveWeight is that of a name, an id, or three ordinary words.
	distinctiveWeight = 3
	// longRun is the number of words that two texts do not share by chance.
	longRun = 5
	// idLength is the least length of a word with a digit that is taken for an id.
	idLength = 6
	// maxGap is how many changed words may lie between two parts of one quotation.
	maxGap = 3
)

// findRuns returns the runs of a text, in order and without overlaps.
func (m *matcher) findRuns(text string, tokens []token) (runs []run) {
	for first := 0; first < len(tokens); {
		var best run
		for _, p := range m.positions[tokens[first].word] {
			r := m.extend(p, tokens, first)
			r.quoted = m.isQuoted(r, text, tokens)
			if cmp.Or(compareRuns(r, best), compareBools(m.usages[r.source] != nil, m.usages[best.source] != nil)) > 0 {
				best = r
			}
		}
		if best.length > 0 {
			runs = append(runs, best)
		}
		first += max(best.length, 1)
	}
	// A run too weak to count alone is quoted if it continues one that is.
	for n := 1; n < len(runs); n++ {
		runs[n].quoted = runs[n].quoted || runs[n].weight > 0 && runs[n-1].quoted && continues(runs[n-1], runs[n])
	}
	for n := len(runs) - 2; n >= 0; n-- {
		runs[n].quoted = runs[n].quoted || runs[n].weight > 0 && runs[n+1].quoted && continues(runs[n], runs[n+1])
	}
	return runs
}

// extend returns the longest run that starts at a position of a source and at tokens[first].
func (m *matcher) extend(p position, tokens []token, first int) run {
	r := run{position: p, first: first}
	original, typed := p.source.tokens[p.at:], tokens[first:]
	for r.length < min(len(original), len(typed)) && original[r.length].word == typed[r.length].word {
		r.weight += m.weigh(original[r.length], typed[r.length])
		r.length++
	}
	return r
}

// weigh says how strongly a shared word suggests copying: 0 for a common word, 1 for an
// ordinary one, and up to distinctiveWeight for a name or an id.
func (m *matcher) weigh(original, typed token) int {
	if m.common[typed.word] {
		return 0
	}
	if len(typed.word) >= idLength && strings.ContainsFunc(typed.word, unicode.IsDigit) {
		return distinctiveWeight
	}
	weight := 1
	for _, t := range [...]token{original, typed} {
		if original.capitalized && typed.capitalized && !t.startsSentence {
			weight++
		}
	}
	return weight
}

// isQuoted decides whether a run is a quotation. A person who writes about an error uses
// some of its words, so a short run of ordinary words needs another sign of copying.
func (m *matcher) isQuoted(r run, text string, tokens []token) bool {
	used, whole, end := m.usages[r.source], r.length == len(r.source.tokens), r.first+r.length
	altered := used != nil && used.altered
	switch {
	case r.weight >= distinctiveWeight:
		return true
	case whole && used != nil && !r.source.marked: // A part that an earlier edit kept.
		return true
	case altered && (whole || r.weight > 0) && (used.before[wordsBefore(tokens, r.first)] || used.after[wordsFrom(tokens, end)]):
		return true
	case r.weight == 0:
		return false
	case r.length >= longRun || inQuoteMarks(text, tokens[r.first].start, tokens[end-1].end):
		return true
	case whole:
		return altered || r.length > 1
	}
	return altered && r.weight > 1
}

// inQuoteMarks reports whether text[start:end] has a quote mark or a backtick on each side.
func inQuoteMarks(text string, start, end int) bool {
	isMark := func(r rune) bool { return r == '`' || unicode.Is(unicode.Quotation_Mark, r) }
	before, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text[:start], ".…"))
	after, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[end:], ".…,!?"))
	return isMark(before) && isMark(after)
}

// continues reports whether b follows a closely, both in the edited text and in their source.
func continues(a, b run) bool {
	skipped := b.at - (a.at + a.length)
	return a.source == b.source && b.first-(a.first+a.length) <= maxGap && 0 <= skipped && skipped <= maxGap
}

// compareRuns orders runs by how well they explain a text.
func compareRuns(a, b run) int {
	return cmp.Or(compareBools(a.quoted, b.quoted), cmp.Compare(a.length, b.length), cmp.Compare(a.weight, b.weight))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
