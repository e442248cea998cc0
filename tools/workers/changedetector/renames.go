package changedetector

import (
	"regexp"
	"slices"
	"strings"
)

var (
	nameWord = regexp.MustCompile(`\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}|\p{Lo}{2,}`)
	// genericWords are in the names of many unrelated steps.
	genericWords = strings.Fields("execute tool tools run call invoke get set fetch list read load find do the by to for of")
)

// newNames returns the steps that look like this one under another name: each has a similar name,
// first ran later, and never runs in the same trace.
func (s *step) newNames(steps map[string]*step) (renamed []*step) {
	ran := func(calls float64) bool { return calls > 0 }
	first := slices.IndexFunc(s.calls, ran)
	for _, other := range steps {
		if slices.IndexFunc(other.calls, ran) >= first+minValues && !s.runsWith(other) && areSimilarNames(s.name, other.name) {
			renamed = append(renamed, other)
		}
	}
	return renamed
}

// runsWith reports whether some trace ran both steps.
func (s *step) runsWith(other *step) bool {
	for n, calls := range s.calls {
		if calls > 0 && other.calls[n] > 0 {
			return true
		}
	}
	return false
}

// areSimilarNames reports whether at least half of the telling words of the shorter name are in the
// other, perhaps abbreviated.
func areSimilarNames(a, b string) bool {
	shorter, longer := tellingWords(a), tellingWords(b)
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	shared := 0
	for _, word := range shorter {
		if slices.ContainsFunc(longer, func(other string) bool { return strings.HasPrefix(other, word) || strings.HasPrefix(word, other) }) {
			shared++
		}
	}
	return shared > 0 && 2*shared >= len(shorter)
}

// tellingWords returns the words of a step's name in lower case, without the genericWords.
func tellingWords(name string) (words []string) {
	for _, word := range nameWord.FindAllString(name, -1) {
		word = strings.ToLower(word)
		if !slices.Contains(genericWords, word) {
			words = append(words, word)
		}
	}
	return words
}
