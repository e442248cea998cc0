package analysis

import "slices"

// TermSet is a compact set of the terms of some text, by which a scan passes over text that
// cannot match. It keeps 32 bits of each term, so it very rarely has a term that the text lacks.
type TermSet []uint32

// NewTermSet returns the terms of the passages of the texts that each yields.
func NewTermSet(each func(yield func(text string))) (set TermSet) {
	var passages Passages
	add := func(passage string) {
		Scan(passage, func(token Token) {
			set = append(set, uint32(token.Term))
			if token.Whole != 0 {
				set = append(set, uint32(token.Whole))
			}
		})
	}
	each(func(text string) { passages.Add(text, add) })
	slices.Sort(set)
	return slices.Clone(slices.Compact(set))
}

func (s TermSet) lacks(term Term) bool {
	_, found := slices.BinarySearch(s, uint32(term))
	return !found
}

// MayMatch reports whether the set has every word of a clause, whole or in all its parts.
func (s TermSet) MayMatch(clause Clause) bool {
	return !slices.ContainsFunc(clause, func(word Word) bool {
		return (word.Whole == 0 || s.lacks(word.Whole)) && (word.Parts == nil || slices.ContainsFunc(word.Parts, s.lacks))
	})
}
