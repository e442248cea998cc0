package workload

import (
	"math"
	"math/rand/v2"
	"strings"
)

// Words are drawn by Zipf's law, so new ones keep coming however much is written.
const (
	vocabularySize = 1 << 22
	zipfExponent   = 1.2
	zipfOffset     = 2.7
)

// No English ending closes with these vowels, so a stemmer leaves every word
// alone, and all engines must agree on which traces hold it.
const (
	consonants = "bdfghjklmnprstvz"
	vowels     = "aou"
)

// A textGenerator is the source of random numbers and text for one trace.
type textGenerator struct {
	*rand.Rand
	ranks *rand.Zipf
}

func newTextGenerator(seed, stream uint64) textGenerator {
	// Neighbouring seeds start PCG in like states, so the stream is mixed first.
	random := rand.New(rand.NewPCG(seed, rand.NewPCG(stream, seed).Uint64()))
	return textGenerator{random, rand.NewZipf(random, zipfExponent, zipfOffset, vocabularySize-1)}
}

// prose writes sentences of about so many words in all. It needs no escaping in JSON.
func (a textGenerator) prose(words int) string {
	var text strings.Builder
	words = 1 + int(a.logNormal(float64(words)))
	text.Grow(8 * words)
	for n := range words {
		if n > 0 {
			if a.IntN(12) == 0 {
				text.WriteByte('.')
			}
			text.WriteByte(' ')
		}
		writeWord(&text, a.ranks.Uint64())
	}
	return text.String()
}

// writeWord writes the word of a rank in two syllables or more. Common words are the short ones.
func writeWord(text *strings.Builder, rank uint64) {
	const consonantCount, vowelCount = uint64(len(consonants)), uint64(len(vowels))
	const syllables = consonantCount * vowelCount
	for rank += syllables; rank > 0; rank /= syllables {
		text.WriteByte(consonants[rank%consonantCount])
		text.WriteByte(vowels[rank/consonantCount%vowelCount])
	}
}

// logNormal draws a log-normal size with the given median.
func (a textGenerator) logNormal(median float64) float64 {
	return median * math.Exp(0.6*a.NormFloat64())
}
