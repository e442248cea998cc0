package storesuite

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const pageSize = 20

// A queryShape describes a query by the share of the traces that hold each of its
// words, so that it means the same on any workload.
type queryShape struct {
	name       string
	shares     []float64
	all        bool
	inWorkflow bool
}

var (
	common      = queryShape{name: "common", shares: []float64{0.5}}
	veryCommon  = queryShape{name: "very-common", shares: []float64{0.9}}
	threeShares = []float64{0.6, 0.4, 0.25}
	shapes      = []queryShape{
		{name: "rare", shares: []float64{0.0002}},
		common,
		veryCommon,
		{name: "all", shares: threeShares, all: true},
		{name: "any", shares: threeShares},
		{name: "filtered", shares: common.shares, inWorkflow: true},
	}
)

// A query is a shape with its words chosen. The Bleve peer reads it as JSON.
type query struct {
	Text     string `json:"text"`
	All      bool   `json:"all"`
	Workflow string `json:"workflow"`
	total    int    // By a scan.
	// atLeast allows Callboard a greater total, for the other forms of a word.
	atLeast bool
}

func (q query) check(total, hits int) error {
	if (total == q.total || q.atLeast && total > q.total) && hits == min(total, pageSize) {
		return nil
	}
	return fmt.Errorf("%q gave %d results of %d, but a scan finds %d", q.Text, hits, total, q.total)
}

// chooseQueries returns a query for the name of each shape.
func (d *dataset) chooseQueries() (map[string]query, error) {
	postings := d.postings()
	words := slices.Sorted(maps.Keys(postings))
	if len(words) < len(threeShares) {
		return nil, errors.New("the traces hold too few words to search for: they need OpenInference messages, inputs or outputs")
	}
	queries := map[string]query{}
	for _, sh := range shapes {
		queries[sh.name] = d.choose(sh, words, postings)
	}
	return queries, nil
}

// choose takes the words that come nearest to a shape's shares, both of all the
// traces and of those that pass its filter.
func (d *dataset) choose(sh queryShape, words []string, postings map[string][]int32) query {
	q, passing := query{All: sh.all, atLeast: !d.generated}, len(d.traces)
	if sh.inWorkflow {
		q.Workflow, passing = d.filterWorkflow()
	}
	filtered := func(word string) []int32 {
		return slices.DeleteFunc(slices.Clone(postings[word]), func(n int32) bool { return sh.inWorkflow && d.traces[n].Workflow != q.Workflow })
	}
	var chosen []string
	matches := map[int32]int{}
	for _, share := range sh.shares {
		word := nearest(words, func(word string) float64 {
			if slices.Contains(chosen, word) {
				return math.Inf(1)
			}
			return shareError(len(postings[word]), len(d.traces), share) + shareError(len(filtered(word)), passing, share)
		})
		chosen = append(chosen, word)
		for _, n := range filtered(word) {
			matches[n]++
		}
	}
	for _, count := range matches {
		if count == len(chosen) || !q.All {
			q.total++
		}
	}
	q.Text = strings.Join(chosen, " ")
	return q
}

// postings lists, for each word of four or more plain letters, the traces that hold it.
func (d *dataset) postings() map[string][]int32 {
	postings := map[string][]int32{}
	for n, text := range d.texts {
		for word := range strings.SplitSeq(text, " ") {
			if len(word) < 4 || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
				continue
			}
			if list := postings[word]; len(list) == 0 || list[len(list)-1] != int32(n) {
				postings[word] = append(list, int32(n))
			}
		}
	}
	return postings
}

// filterWorkflow returns the workflow that has about a quarter of the traces, and how many it has.
func (d *dataset) filterWorkflow() (string, int) {
	counts := map[string]int{}
	for _, t := range d.traces {
		counts[t.Workflow]++
	}
	name := nearest(slices.Sorted(maps.Keys(counts)), func(name string) float64 { return shareError(counts[name], len(d.traces), 0.25) })
	return name, counts[name]
}

func shareError(part, whole int, share float64) float64 {
	return math.Abs(float64(part)/float64(whole) - share)
}

func nearest(names []string, distance func(string) float64) (best string) {
	least := math.Inf(1)
	for _, name := range names {
		if d := distance(name); d < least {
			best, least = name, d
		}
	}
	return best
}
