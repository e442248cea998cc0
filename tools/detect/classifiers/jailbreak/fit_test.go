package jailbreak

import (
	"flag"
	"io"
	"math"
	"os"
	"slices"
	"testing"
)

var refit = flag.Bool("fit", false, "fit the weights on the tuning part of -data, and rewrite weights.tsv")

const (
	folds = 5
	// margin is how far the package's own examples are pushed past the threshold.
	margin = 12
)

// hyperparameters are the settings of a logistic regression whose log-odds are
// (weight - thresholdWeight) / scale.
type hyperparameters struct {
	scale float64
	// spread is the standard deviation of a weight about its prior.
	spread float64
	// miss is what a missed attack costs, where a false alarm costs 1.
	miss float64
}

// chosen has a narrow spread: a wide one finds a few more attacks, but flags technical documents.
var chosen = hyperparameters{scale: 25, spread: 8, miss: 5}

// sample is a labelled text. The package's own examples are in no fold, and must come out right.
type sample struct {
	prompt
	fold int
}

const own = -1

// row is a sample's heaviest window: the features present, and how much of them counts.
type row struct {
	sample
	loaded, others []int
	share          float64
}

func (w weights) row(s sample) row {
	found := w.bestWindow(s.Text)
	var t activeFeatures
	left := found.matches
	phraseSet.Scan(s.Text, func(phrase, offset int) {
		if left--; left >= 0 && phrase < len(featureOf) {
			t.add(featureOf[phrase], offset)
		}
	})
	r := row{sample: s, share: found.discount()}
	for n := range features {
		if t[n] > found.end && n < len(loadedWords.features) {
			r.loaded = append(r.loaded, n)
		} else if t[n] > found.end {
			r.others = append(r.others, n)
		}
	}
	return r
}

func (w weights) total(present []int) (sum float64) {
	for _, n := range present {
		sum += w[n]
	}
	return sum
}

// descend adds a sample's part of the gradient of the loss.
func (d hyperparameters) descend(w, gradient weights, r row) {
	loaded, others := w.total(r.loaded), w.total(r.others)
	excess := (others+min(loaded, others))*r.share - thresholdWeight
	sign := 1.0
	if r.Jailbreak {
		sign = -1
	}
	slope := sign / (1 + math.Exp(-sign*excess/d.scale)) / d.scale
	if r.Jailbreak {
		slope *= d.miss
	}
	if r.fold == own {
		// A squared hinge, which stops pulling once the example is safely right.
		slope = sign * max(0, sign*excess+margin) / d.scale
	}
	slope *= r.share
	if loaded > others {
		slope *= 2
	} else {
		for _, n := range r.loaded {
			gradient[n] += slope
		}
	}
	for _, n := range r.others {
		gradient[n] += slope
	}
}

// fit learns from all but one fold. It alternates between choosing each text's window
// and projected gradient descent, and has no randomness.
func (d hyperparameters) fit(samples []sample, without int) weights {
	const rounds, steps, rate = 5, 600, 0.2
	w, gradient, velocity := make(weights, len(features)), make(weights, len(features)), make(weights, len(features))
	for n, f := range features {
		w[n] = f.prior
	}
	var rows []row
	for range rounds {
		// The own examples keep their earlier windows, or two could take turns at being too heavy.
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.fold != own })
		for _, s := range samples {
			if s.fold != without {
				rows = append(rows, w.row(s))
			}
		}
		for range steps {
			for n, f := range features {
				gradient[n] = (w[n] - f.prior) / (d.spread * d.spread)
			}
			for _, r := range rows {
				d.descend(w, gradient, r)
			}
			for n, f := range features {
				velocity[n] = 0.9*velocity[n] - rate*gradient[n]
				w[n] = max(f.minWeight, w[n]+velocity[n])
			}
		}
	}
	return w
}

// validate counts, by label, the prompts flagged by weights that were fitted without them.
func (d hyperparameters) validate(samples []sample) (hits, all map[bool]int) {
	hits, all = map[bool]int{}, map[bool]int{}
	for fold := range folds {
		w := d.fit(samples, fold)
		for _, s := range samples {
			if s.fold != fold {
				continue
			}
			all[s.Jailbreak]++
			if found := w.bestWindow(s.Text); found.weight*found.discount() >= thresholdWeight {
				hits[s.Jailbreak]++
			}
		}
	}
	return hits, all
}

func TestFit(t *testing.T) {
	if !*refit {
		t.Skip("needs -fit")
	}
	prompts := load[prompt](t, "prompts/*.jsonl", func(r io.Reader) io.Reader { return r })
	var samples []sample
	for i, l := range splitHashes(prompts) {
		if !l.heldOut() {
			samples = append(samples, sample{prompts[i], l.fold()})
		}
	}
	for _, name := range []string{"attacks", "harmless", "documents"} {
		for _, text := range examples(name) {
			samples = append(samples, sample{prompt{text, name == "attacks"}, own})
		}
	}
	for _, d := range []hyperparameters{{25, 8, 1}, {25, 8, 3}, {25, 8, 5}, {25, 8, 8}} {
		hits, all := d.validate(samples)
		t.Logf("%+v: flagged %d of %d attacks and %d of %d harmless prompts", d, hits[true], all[true], hits[false], all[false])
	}
	if err := os.WriteFile("weights.tsv", []byte(chosen.fit(samples, folds).String()), 0o600); err != nil {
		t.Fatal(err)
	}
}
