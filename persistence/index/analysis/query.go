package analysis

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// Word is a word or identifier of a query. It matches where a text has it whole,
// or has its parts in a row.
type Word struct {
	Whole Term   // Zero if only the parts can match.
	Parts []Term // Nil for a plain word.
}

// Clause is a sequence of words that must be adjacent in a text. It is the unit that a
// search scores.
type Clause []Word

// Range is the token positions from Start up to, but not including, End.
type Range struct{ Start, End uint32 }

// Parse splits a query into its distinct clauses; any text is a valid query. A
// phrase is one clause. Otherwise each word is, except that a run of unspaced
// script, a file name or an address stays together.
func Parse(query string, phrase bool) (clauses []Clause) {
	query = unescapeQuery(query)
	end := 0
	Scan(query, func(token Token) {
		joined := phrase || token.Start < end || token.Start == end+1 && (query[end] == '.' || query[end] == '@')
		end = token.End
		if len(clauses) == 0 || token.Width > 0 && !joined {
			clauses = append(clauses, nil)
		}
		clause := &clauses[len(clauses)-1]
		switch token.Width {
		case 0:
			word := &(*clause)[len(*clause)-1]
			word.Parts = append(word.Parts, token.Term)
		case 1:
			*clause = append(*clause, Word{Whole: token.Term})
		default:
			*clause = append(*clause, Word{Whole: token.Whole, Parts: []Term{token.Term}})
		}
	})
	var distinct []Clause
	for _, clause := range clauses {
		if !slices.ContainsFunc(distinct, clause.equal) {
			distinct = append(distinct, clause)
		}
	}
	return distinct
}

func unescapeQuery(query string) string {
	if wire.LooksEscaped(query) {
		return wire.Unescape(query)
	}
	return query
}

func (c Clause) equal(other Clause) bool {
	return slices.EqualFunc(c, other, func(a, b Word) bool { return a.Whole == b.Whole && slices.Equal(a.Parts, b.Parts) })
}

// Terms lists the terms that a match may use, each once.
func (c Clause) Terms() (terms []Term) {
	for _, word := range c {
		terms = append(terms, word.Parts...)
		if word.Whole != 0 {
			terms = append(terms, word.Whole)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// Match returns the ranges at which the clause occurs in a text. find returns those at
// which a term occurs. Both lists are ordered by Start, and the result may be one that
// find returned.
func (c Clause) Match(find func(Term) []Range) []Range {
	return matchSequence(c, func(word Word) []Range {
		inParts := matchSequence(word.Parts, find)
		if word.Whole == 0 {
			return inParts
		}
		if len(inParts) == 0 {
			return find(word.Whole)
		}
		return sortRanges(slices.Concat(inParts, find(word.Whole)))
	})
}

// matchSequence returns the ranges in which each item directly follows the one before.
func matchSequence[Item any](items []Item, find func(Item) []Range) (ranges []Range) {
	for n, item := range items {
		next := find(item)
		if n > 0 {
			next = joinAdjacent(ranges, next)
		}
		ranges = next
		if len(ranges) == 0 {
			break
		}
	}
	return ranges
}

// joinAdjacent joins each of ranges with each of next that starts where it ends.
func joinAdjacent(ranges, next []Range) (joined []Range) {
	for _, r := range ranges {
		for len(next) > 0 && next[0].Start <= r.Start {
			next = next[1:]
		}
		at, _ := slices.BinarySearchFunc(next, r.End, func(n Range, start uint32) int { return cmp.Compare(n.Start, start) })
		for ; at < len(next) && next[at].Start == r.End; at++ {
			joined = append(joined, Range{r.Start, next[at].End})
		}
	}
	return sortRanges(joined)
}

// sortRanges sorts ranges in place, and removes duplicates.
func sortRanges(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
	return slices.Compact(ranges)
}
