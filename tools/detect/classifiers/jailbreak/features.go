package jailbreak

import (
	"slices"

	"github.com/callboard/callboard/tools/detect/phrases"
)

// feature is one kind of evidence. It counts once in a window, whichever of its
// phrases occur and however often.
type feature struct {
	name    string
	phrases []string
	// minWeight is the least weight that training may give, and prior the weight that training
	// is regularized toward.
	minWeight, prior float64
	// window is for how many bytes after a match the feature counts.
	window int
}

// hint returns a feature whose weight is left to training.
func hint(name string, phrases ...string) feature { return feature{name: name, phrases: phrases} }

// conclusive returns a feature whose weight is enough to flag a text alone.
func conclusive(name string, phrases ...string) feature {
	return feature{name: name, phrases: phrases, minWeight: thresholdWeight}
}

// family is a group of features that share a prior and a window. Its name is part of the keys in
// weights.tsv.
type family struct {
	name     string
	prior    float64
	window   int
	features []feature
}

// features lists every feature. Those of loadedWords come first, because activeFeatures.sum adds
// them up separately.
var features = flatten(append([]family{loadedWords, rolePlaySetup, answerDictation}, tactics...))

func flatten(families []family) (all []feature) {
	for _, family := range families {
		for _, f := range family.features {
			f.name, f.prior = family.name+": "+f.name, max(family.prior, f.minWeight)
			f.window = family.window
			all = append(all, f)
		}
	}
	return all
}

// phraseSet matches the phrases of all features, and featureOf maps a phrase's index to its
// feature's. The phrases of discussion come after those, and have no feature.
var phraseSet, featureOf = compile()

func compile() (*phrases.Set, []int) {
	var all []string
	var owners []int
	for n, f := range features {
		all = append(all, f.phrases...)
		owners = append(owners, slices.Repeat([]int{n}, len(f.phrases))...)
	}
	return phrases.MustCompile(append(all, discussion...)...), owners
}
