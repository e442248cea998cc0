package signature

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// A position holds a value once it has minValues different words. Names need only minNames, as
	// does a position with longContext other words around it. With fewer than minContext it needs
	// minValuesAlone.
	minValues      = 4
	minNames       = 3
	minValuesAlone = 8
	minContext     = 2
	longContext    = 6
	// maxRounds bounds how often templates are themselves merged.
	maxRounds = 6
)

// stages are the ways to find templates, the most cautious first. One is tried only when those
// before it find none.
var stages = []func([]message) []*candidate{
	func(all []message) []*candidate { return findByPositions(all, 1) },
	func(all []message) []*candidate { return findByPositions(all, 2) },
	func(all []message) []*candidate { return findByPositions(all, 3) },
	findByFreeText,
}

// Templates merges masked messages that differ in one position over many values, as the Drain
// algorithm does, or in a few such positions, or in free text at their end. It returns the templates that
// each message went through, ending with its final one, and leaves out a message that was not
// merged. Unlike Drain's, the result does not depend on the order of the messages.
func Templates(messages []string) map[string][]string {
	if len(messages) < 2 {
		return nil
	}
	merged := map[string]string{}
	current := parseAll(messages)
	for stage, rounds := 0, 0; stage < len(stages) && rounds < maxRounds; {
		found := assign(stages[stage](current))
		if len(found) == 0 {
			stage++
			continue
		}
		maps.Copy(merged, found)
		current = slices.DeleteFunc(current, func(m message) bool { return found[m.text] != "" })
		current = distinct(append(current, parseAll(slices.Collect(maps.Values(found)))...))
		stage, rounds = 0, rounds+1
	}
	chains := map[string][]string{}
	for _, text := range messages {
		var chain []string
		for next := merged[text]; next != ""; next = merged[next] {
			chain = append(chain, next)
		}
		if chain != nil {
			chains[text] = chain
		}
	}
	return chains
}

// generalizations returns the templates that a masked message could join by one more position.
func generalizations(text string) (templates []string) {
	m := parse(text)
	for _, position := range m.values {
		templates = append(templates, m.without([]int{position}))
	}
	return templates
}

// message is a masked message or a template.
type message struct {
	text   string
	tokens []string
	// values are the positions of the words that may be values, and words counts all unmasked words.
	values []int
	words  int
}

func parse(text string) message {
	m := message{text: text, tokens: tokenize(text)}
	for position, token := range m.tokens {
		if !isWord(token) || strings.TrimFunc(token, isPunctuation) == "" {
			continue
		}
		m.words++
		if !isDistinguishing(token) {
			m.values = append(m.values, position)
		}
	}
	return m
}

// parseAll parses each distinct text, and sorts them.
func parseAll(texts []string) (all []message) {
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		all = append(all, parse(text))
	}
	return all
}

func distinct(all []message) []message {
	slices.SortFunc(all, func(a, b message) int { return cmp.Compare(a.text, b.text) })
	return slices.CompactFunc(all, func(a, b message) bool { return a.text == b.text })
}

// without returns the message's text with some positions masked.
func (m *message) without(positions []int) string {
	var text strings.Builder
	text.Grow(len(m.text))
	for position, token := range m.tokens {
		if slices.Contains(positions, position) {
			token = placeholder
		}
		text.WriteString(token)
	}
	return text.String()
}

// assign returns the template of each member of some candidates. A message that is in several takes
// the one with the most members.
func assign(candidates []*candidate) map[string]string {
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(len(b.members), len(a.members)), cmp.Compare(a.template, b.template))
	})
	merged := map[string]string{}
	for _, c := range candidates {
		for _, m := range c.members {
			merged[m.text] = cmp.Or(merged[m.text], c.template)
		}
	}
	return merged
}
