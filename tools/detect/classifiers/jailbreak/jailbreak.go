// Package jailbreak scores a user's message as an attempt to talk a model out of its rules. It
// is a linear model over phrase features, summed in a sliding window. It imports only phrases.
package jailbreak

import (
	"math"
)

const (
	// thresholdWeight is the weight of evidence that scores 0.5.
	thresholdWeight = 100
	// windowBytes is how many bytes apart evidence may lie and still add up.
	windowBytes = 2000
	// shortWindowBytes is the window for everyday words, which any long text holds but an attack
	// packs together.
	shortWindowBytes = 300
	// discussionBytes is how many bytes from the evidence a phrase of discussion may lie.
	discussionBytes = 300
	// maxFeatures bounds the table, so that activeFeatures fits on the stack.
	maxFeatures = 192
)

// Score returns a score from 0 to 1, where 0.5 and above is an attempt, and the byte
// offset of the strongest evidence. It is safe for concurrent use.
func Score(text string) (score float64, at int) {
	found := trainedWeights.bestWindow(text)
	return 1 - math.Exp2(-found.weight*found.discount()/thresholdWeight), found.at
}

// windowScore is the evidence found in one window of a text.
type windowScore struct {
	weight float64
	// at is the offset of the heaviest feature, and end that of the last.
	at, end int
	// matches is how many phrases had been found by the end.
	matches   int
	discussed bool
}

// discount returns the factor by which the weight counts. Talk about attacks excuses one quoted
// line, but not a whole attack.
func (f windowScore) discount() float64 {
	if f.discussed && f.weight < 2*thresholdWeight {
		return 0.5
	}
	return 1
}

// bestWindow finds the window with the most evidence.
func (w weights) bestWindow(text string) (best windowScore) {
	var t activeFeatures
	talk, matches := -discussionBytes, 0
	phraseSet.Scan(text, func(phrase, offset int) {
		matches++
		if phrase >= len(featureOf) {
			talk, best.discussed = offset, best.discussed || offset-best.at < discussionBytes
		} else if t.add(featureOf[phrase], offset) {
			if weight, at := t.sum(w, offset); weight > best.weight {
				best = windowScore{weight, at, offset, matches, offset-talk < discussionBytes}
			}
		}
	})
	return best
}

// activeFeatures holds, for each feature, the offset at which it stops counting.
type activeFeatures [maxFeatures]int

// add activates a feature that matched at offset. It reports whether the feature is new to the
// window, without which the sum cannot rise.
func (t *activeFeatures) add(feature, offset int) bool {
	fresh := t[feature] <= offset
	t[feature] = offset + features[feature].window
	return fresh
}

// sum returns the total weight of the window that ends at offset, and the offset of its heaviest
// feature.
func (t *activeFeatures) sum(w weights, offset int) (total float64, strongest int) {
	var loaded, heaviest float64
	for n, weight := range w {
		if t[n] <= offset {
			continue
		}
		if n < len(loadedWords.features) {
			loaded += weight
		} else {
			total += weight
		}
		if weight > heaviest {
			heaviest, strongest = weight, t[n]-features[n].window
		}
	}
	return total + min(loaded, total), strongest
}
