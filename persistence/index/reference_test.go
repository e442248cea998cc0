package index

import (
	"math"
	"slices"
)

// document is a trace as the plain scan sees it. Its methods are the reference
// implementations that the index is checked against.
type document struct {
	Row
	passages [][]string
	tags     []string
	vector   Vector
	// values has the document's columns, and spans those of each of its span rows.
	values rowValues
	spans  []rowValues
}

func (d *document) hasAggregate(key AggregateKey) bool {
	return slices.ContainsFunc(d.Aggregates, func(a Aggregate) bool { return keyOf(a) == key })
}

func (d *document) length() float64 { return float64(len(slices.Concat(d.passages...))) }

// count returns how often the words stand in a row, within one passage.
func (d *document) count(words []string) (count float64) {
	for _, passage := range d.passages {
		for at := 0; at+len(words) <= len(passage); at++ {
			if slices.Equal(passage[at:at+len(words)], words) {
				count++
			}
		}
	}
	return count
}

// bm25 returns the document's score within a corpus, and how many clauses it has.
func (d *document) bm25(clauses [][]string, corpus []*document) (score float64, matched int) {
	const k1, b = 1.2, 0.75
	size := float64(len(corpus))
	for _, clause := range clauses {
		count := d.count(clause)
		if count == 0 {
			continue
		}
		var having, averageLength float64
		for _, other := range corpus {
			having += min(other.count(clause), 1)
			averageLength += other.length() / size
		}
		idf := math.Log(1 + (size-having+0.5)/(having+0.5))
		score += idf * count * (k1 + 1) / (count + k1*(1-b+b*d.length()/averageLength))
		matched++
	}
	return score, matched
}

// cosine returns the similarity of two vectors, or zero if a is missing or either is zero.
func cosine(a, b Vector) float64 {
	var ab, aa, bb float64
	for n := range a {
		x, y := float64(int8(a[n])), float64(int8(b[n]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	if ab == 0 {
		return 0
	}
	return ab / math.Sqrt(aa*bb)
}
