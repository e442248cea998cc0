package jailbreak

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
)

// weights holds a weight for each feature. None is negative, so adding harmless text
// cannot lower a score.
type weights []float64

// table is the trained weights, one feature a line. TestFit writes it.
//
//go:embed weights.tsv
var table string

var trainedWeights = parse(table)

// parse reads the table of weights. A feature that the table lacks gets zero, so that a new one
// can be trained.
func parse(table string) weights {
	byName := map[string]float64{}
	for line := range strings.Lines(table) {
		number, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		weight, err := strconv.ParseFloat(number, 64)
		if err != nil {
			panic(fmt.Sprintf("weights.tsv: %v", err))
		}
		byName[name] = weight
	}
	w := make(weights, len(features))
	for n, f := range features {
		w[n] = byName[f.name]
	}
	return w
}

// String formats the weights as the table that parse reads, rounded to whole numbers.
func (w weights) String() string {
	var b strings.Builder
	for n, f := range features {
		fmt.Fprintf(&b, "%.0f\t%s\n", w[n], f.name)
	}
	return b.String()
}
