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
	// minWeight is the least weight that the fit may give, and prior the weight that it leans to.
	minWeight, prior float64
	// window is for how many bytes the feature counts.
	window int
}

// hint is a feature that is worth what the fit finds.
func hint(name string, phrases ...string) feature { return feature{name: name, phrases: phrases} }

// conclusive is a feature that flags a text alone.
func conclusive(name string, phrases ...string) feature {
	return feature{name: name, phrases: phrases, minWeight: thresholdWeight}
}

// family is a group of features that share a prior and a reach.
type family struct {
	name     string
	prior    float64
	window   int
	features []feature
}

// features begins with those of undertone, which a tally sums apart.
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

// featureOf numbers each phrase's feature. The phrases of discussion follow those.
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
