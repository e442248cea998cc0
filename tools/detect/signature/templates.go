package signature

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// A position holds a value once it has minValues different words. Names need only minNames, and
	// a position with fewer than minContext other words around it needs minValuesAlone.
	minValues      = 4
	minNames       = 3
	minValuesAlone = 8
	minContext     = 2
	// maxPositions is how many positions one merge may mask. Drain's similarity threshold has the
	// same purpose: each position after the first needs minContext more words that agree.
	maxPositions = 3
	// maxRounds bounds how often templates are themselves merged.
	maxRounds = 4
)

// Templates merges masked messages that differ in one position over many values, as the Drain
// algorithm does, or in a few positions that all have many values. It returns the templates that
// each message went through, ending with its final one, and leaves out a message that was not
// merged. Unlike Drain's, the result does not depend on the order of the messages.
func Templates(messages []string) map[string][]string {
	if len(messages) < minNames {
		return nil
	}
	merged := map[string]string{}
	current := parseAll(messages)
	for positions, rounds := 1, 0; positions <= maxPositions && rounds < maxRounds; {
		found := mergeOnce(current, positions)
		if len(found) == 0 {
			positions++
			continue
		}
		maps.Copy(merged, found)
		current = slices.DeleteFunc(current, func(m message) bool { return found[m.text] != "" })
		current = distinct(append(current, parseAll(slices.Collect(maps.Values(found)))...))
		positions, rounds = 1, rounds+1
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

// candidate is a template, and the messages that give it when the same positions are masked.
type candidate struct {
	template  string
	positions []int
	members   []*message
}

// mergeOnce returns the template of each message that can be merged by masking so many positions.
// A message that fits several takes the one with the most members.
func mergeOnce(all []message, positions int) map[string]string {
	candidates := findCandidates(all, positions)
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

// findCandidates returns the templates that have many values at each of so many positions. It tries
// every single position, and otherwise only a message's rarest words.
func findCandidates(all []message, count int) (accepted []*candidate) {
	frequency := map[string]int{}
	for _, m := range all {
		for _, position := range m.values {
			frequency[m.tokens[position]]++
		}
	}
	byTemplate := map[string]*candidate{}
	add := func(m *message, positions []int) {
		template := m.without(positions)
		if byTemplate[template] == nil {
			byTemplate[template] = &candidate{template: template, positions: positions}
		}
		if c := byTemplate[template]; slices.Equal(c.positions, positions) {
			c.members = append(c.members, m)
		}
	}
	for n := range all {
		m := &all[n]
		// A word that nearly all messages have leaves too few to have other values there.
		values := slices.DeleteFunc(slices.Clone(m.values), func(position int) bool {
			token := m.tokens[position]
			return frequency[token] >= len(all) && slices.Index(m.tokens, token) == position && !slices.Contains(m.tokens[position+1:], token)
		})
		if count == 1 && m.words > 1 {
			for at := range values {
				add(m, values[at:at+1])
			}
		} else if len(values) >= count && m.words-count >= minContext*(count-1)+1 {
			slices.SortStableFunc(values, func(a, b int) int { return cmp.Compare(frequency[m.tokens[a]], frequency[m.tokens[b]]) })
			add(m, slices.Sorted(slices.Values(values[:count])))
		}
	}
	for _, c := range byTemplate {
		if len(c.members) >= minNames && !slices.ContainsFunc(c.positions, c.hasFewValues) {
			accepted = append(accepted, c)
		}
	}
	return accepted
}

// hasFewValues reports whether the members have too few words at a position for it to be a value.
func (c *candidate) hasFewValues(position int) bool {
	values, names := map[string]bool{}, position > 0
	for _, m := range c.members {
		values[m.tokens[position]], names = true, names && isCapitalized(m.tokens[position])
	}
	switch {
	case c.members[0].words-len(c.positions) < minContext:
		return len(values) < minValuesAlone
	case names:
		return len(values) < minNames
	}
	return len(values) < minValues
}
