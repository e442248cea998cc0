package classifiers

import (
	"math/bits"

	"github.com/callboard/callboard/tools/detect/phrases"
)

// A cue is a phrase and how sure it makes us, from 0 to 1. A negative weight takes
// away that share of the score.
type cue struct {
	weight float64
	phrase string
}

// newCueScorer returns a scorer that combines up to 64 cues as independent evidence (noisy-OR).
// Each cue counts once.
func newCueScorer(cues ...cue) scorer {
	texts := make([]string, len(cues))
	for i, c := range cues {
		texts[i] = c.phrase
	}
	set := phrases.MustCompile(texts...)
	return func(text string) (score float64, at int) {
		var seen uint64
		strongest := 0.0
		set.Scan(text, func(i, offset int) {
			seen |= 1 << i
			if cues[i].weight > strongest {
				strongest, at = cues[i].weight, offset
			}
		})
		doubt, kept := 1.0, 1.0
		for ; seen != 0; seen &= seen - 1 {
			if weight := cues[bits.TrailingZeros64(seen)].weight; weight > 0 {
				doubt *= 1 - weight
			} else {
				kept *= 1 + weight
			}
		}
		return (1 - doubt) * kept, at
	}
}
