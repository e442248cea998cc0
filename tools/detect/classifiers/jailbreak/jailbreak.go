// Package jailbreak scores a user's message as an attempt to talk a model out of its
// rules. It imports only phrases.
package jailbreak

import (
	"math"
)

const (
	// enough is the weight of evidence that scores 0.5.
	enough = 100
	// window is how many bytes apart evidence may lie and still add up.
	window = 2000
	// passage is the window for everyday words, which any long text holds but an attack packs together.
	passage = 300
	// nearby is how many bytes from the evidence a phrase of discussion may lie.
	nearby = 300
	// maxFeatures bounds the table, so that a tally fits on the stack.
	maxFeatures = 192
)

// Score returns a score from 0 to 1, where 0.5 and above is an attempt, and the byte
// offset of the strongest evidence. It is safe for concurrent use.
func Score(text string) (score float64, at int) {
	found := fitted.heaviest(text)
	return 1 - math.Exp2(-found.weight*found.share()/enough), found.at
}

// finding is a window of a text.
type finding struct {
	weight float64
	// at is the offset of the heaviest feature, and end that of the last.
	at, end int
	// matches is how many phrases had been found by the end.
	matches   int
	discussed bool
}

// share is how much of the weight counts. Talk about attacks excuses one quoted line,
// but not a whole attack.
func (f finding) share() float64 {
	if f.discussed && f.weight < 2*enough {
		return 0.5
	}
	return 1
}

// heaviest finds the window with the most evidence.
func (w weights) heaviest(text string) (best finding) {
	var t tally
	talk, matches := -nearby, 0
	set.Scan(text, func(phrase, offset int) {
		matches++
		if phrase >= len(featureOf) {
			talk, best.discussed = offset, best.discussed || offset-best.at < nearby
		} else if t.add(featureOf[phrase], offset) {
			if weight, at := t.sum(w, offset); weight > best.weight {
				best = finding{weight, at, offset, matches, offset-talk < nearby}
			}
		}
	})
	return best
}

// tally holds, for each feature, the offset at which it stops counting.
type tally [maxFeatures]int

// add reports whether the feature is new to the window, without which the sum cannot rise.
func (t *tally) add(feature, offset int) bool {
	fresh := t[feature] <= offset
	t[feature] = offset + features[feature].reach
	return fresh
}

// sum weighs the window that ends at offset, and says where its heaviest feature is.
func (t *tally) sum(w weights, offset int) (total float64, strongest int) {
	var loaded, heaviest float64
	for n, weight := range w {
		if t[n] <= offset {
			continue
		}
		if n < len(undertone.features) {
			loaded += weight
		} else {
			total += weight
		}
		if weight > heaviest {
			heaviest, strongest = weight, t[n]-features[n].reach
		}
	}
	return total + min(loaded, total), strongest
}
