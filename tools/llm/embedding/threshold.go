package embedding

import (
	"strings"
	"unicode"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
)

// The similarities that the built-in vectors need. Two unrelated vectors of 128 dimensions
// have a cosine of 0, with a standard deviation of 0.09.
const (
	leastSimilarity   = 0.08
	beyondChance      = 0.35
	certainSimilarity = 0.5
	unreachable       = 2
)

const (
	// Words up to commonRank have a reliable meaning. Rarer ones include "asdf" and "lorem".
	commonRank = 30_000
	// A word whose vector is shorter than minContentLength, such as "the", says nothing.
	minContentLength = 40
)

// Threshold implements Embedder. Some trace is always a little like any query by chance, so
// the less that a query's words are known to mean, the more a trace that lacks them needs.
func (*Words) Threshold(query string) index.Threshold {
	var hasCommon, hasRare, hasUnknown bool
	analysis.Scan(query, func(token analysis.Token) {
		word := analysis.Normalize(query[token.Start:token.End])
		hash := emptyWordHash.extend(word)
		switch rank := hash.rank(); {
		case rank == 0 || len(word) == 1 || strings.ContainsFunc(word, unicode.IsDigit):
			hasUnknown = true
		case rank > commonRank:
			hasRare = true
		case isContentWord(hash.row()):
			hasCommon = true
		}
	})
	threshold := index.Threshold{Least: leastSimilarity, Certain: certainSimilarity}
	switch {
	case hasCommon:
	case hasRare:
		threshold.WithoutWords = beyondChance
	case hasUnknown:
		threshold.WithoutWords = unreachable
	default:
		threshold.Least = unreachable
	}
	return threshold
}

func isContentWord(word *row) bool {
	square := 0
	for _, value := range word {
		square += (int(value) - bias) * (int(value) - bias)
	}
	return square >= minContentLength*minContentLength
}
