package signature

import (
	"cmp"
	"slices"
	"strings"
)

// candidate is a template, and the messages that give it when the same positions are masked.
type candidate struct {
	template  string
	positions []int
	members   []*message
}

// findByPositions returns the templates that have many values at each of so many positions. It tries
// every single position, and otherwise only a message's rarest words. Like Drain's similarity
// threshold, each position after the first needs more words that agree.
func findByPositions(all []message, count int) (accepted []*candidate) {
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
		if len(c.members) > 1 && !slices.ContainsFunc(c.positions, c.hasFewValues) {
			accepted = append(accepted, c)
		}
	}
	return accepted
}

// hasFewValues reports whether the members have too few words at a position for it to be a value.
func (c *candidate) hasFewValues(position int) bool {
	values, names, identifiers := map[string]bool{}, position > 0, true
	for _, m := range c.members {
		word := m.tokens[position]
		values[word], names, identifiers = true, names && isCapitalized(word), identifiers && strings.ContainsAny(word, "-_")
	}
	switch context := c.members[0].words - len(c.positions); {
	case context < minContext:
		return len(values) < minValuesAlone
	case context >= longContext && (identifiers || values[placeholder]):
		return len(values) < 2 // Such words are values whatever their number.
	case context >= longContext || names:
		return len(values) < minNames
	}
	return len(values) < minValues
}

// introducers are the words that free text, such as a query or an address, usually follows.
var introducers = strings.Fields("about at called for from in matching named of")

// findByFreeText returns the templates of messages that start alike, and go on in many ways after a
// colon or one of the introducers. The free text ends at a word that tells failures apart.
func findByFreeText(all []message) (accepted []*candidate) {
	byTemplate, firstWords := map[string]*candidate{}, map[string]map[string]bool{}
	for n := range all {
		m := &all[n]
		for _, start := range m.values {
			if start < 2*minContext || m.tokens[start-1] != ": " && !slices.Contains(introducers, m.tokens[start-2]) {
				continue
			}
			template := strings.Join(m.tokens[:start], "") + placeholder
			if end := slices.IndexFunc(m.tokens[start:], isDistinguishing); end > 0 {
				template += strings.Join(m.tokens[start+end-1:], "")
			}
			if byTemplate[template] == nil {
				byTemplate[template], firstWords[template] = &candidate{template: template}, map[string]bool{}
			}
			byTemplate[template].members = append(byTemplate[template].members, m)
			firstWords[template][m.tokens[start]] = true
		}
	}
	for template, c := range byTemplate {
		if len(firstWords[template]) >= minValuesAlone {
			accepted = append(accepted, c)
		}
	}
	return accepted
}
