package triage

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/callboard/callboard/protocol/ident"
)

const workflowTraces = 1000

// draw returns each of some rows with a probability.
func draw(random *rand.Rand, rows []int, probability float64) []int {
	return slices.DeleteFunc(slices.Clone(rows), func(int) bool { return random.Float64() >= probability })
}

func between(from, to int) (rows []int) {
	for row := from; row < to; row++ {
		rows = append(rows, row)
	}
	return rows
}

func union(lists ...[]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// grouped describes the problems of some named symptoms as "lead+related", in alphabetical order.
func grouped(named map[string]Symptom) string {
	names := map[*Symptom]string{}
	var symptoms []*Symptom
	for name, s := range named { // A map's order is random, as that of arrival is.
		s.ID = ident.Derive(ident.ID{}, name)
		names[&s], symptoms = name, append(symptoms, &s)
	}
	var problems []string
	for _, p := range Group(symptoms, workflowTraces) {
		var related []string
		for _, s := range p.Related {
			related = append(related, "+"+names[s])
		}
		slices.Sort(related)
		if p.Background {
			related = append(related, "(background)")
		}
		problems = append(problems, names[p.Lead]+strings.Join(related, ""))
	}
	slices.Sort(problems)
	return strings.Join(problems, " ")
}

func TestSymptomsShareAProblemOnlyIfTheirTracesOverlapBeyondChance(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		all, late, outage := between(0, workflowTraces), between(600, workflowTraces), between(300, 340)
		some, few, noise := draw(random, late, 0.25), draw(random, all, 0.04), draw(random, all, 0.04)
		costs := make([]float64, len(late))
		for n, row := range late {
			costs[n] = random.Float64() + 50*float64(countBetween(some, row, row))
		}
		for want, symptoms := range map[string]map[string]Symptom{
			"tool+anger+lie+score": {
				"tool":  {Directness: Fault, Rows: some},
				"lie":   {Directness: Outcome, Heuristic: true, Rows: draw(random, some, 0.6)},
				"anger": {Directness: Reaction, Heuristic: true, Rows: union(draw(random, some, 0.25), noise)},
				"score": {Directness: Reaction, IsChange: true, Usual: 0.4, Rows: union(draw(random, some, 0.8), draw(random, late, 0.15))},
			},
			"refused+rate+skipped timeout": {
				"refused": {Rows: outage[:25], Events: []string{"error"}},
				"timeout": {Rows: outage[25:], Events: []string{"error"}},
				"rate":    {Directness: Total, IsChange: true, Rows: outage, Events: []string{"error"}},
				"skipped": {Directness: StepChange, IsChange: true, Rows: outage},
			},
			"cost crash cut slow": {
				"cost":  {Directness: Total, IsChange: true, Usual: 0.5, Rows: draw(random, late, 0.9)},
				"cut":   {Directness: Fault, Rows: some},
				"slow":  {Directness: StepChange, IsChange: true, Rows: draw(random, late, 0.25)},
				"crash": {Rows: draw(random, late, 0.25)},
			},
			"loop+cost": {"loop": {Directness: Fault, Rows: some}, "cost": {Directness: Total, IsChange: true, Rows: late, Excess: costs}},
			"cut loop":  {"cut": {Directness: Fault, Rows: late}, "loop": {Directness: Fault, Rows: late}},
			"retries+cured+latency": {
				"cured":   {Cured: true, Rows: union(few, some), Events: []string{"retry"}},
				"retries": {Directness: StepChange, IsChange: true, Rows: some, Events: []string{"retry"}},
				"latency": {Directness: Total, IsChange: true, Rows: draw(random, some, 0.9)},
			},
			"rise+anger": {
				"anger": {Directness: Reaction, Heuristic: true, Rows: union(noise, some), Events: []string{"anger"}},
				"rise":  {Directness: Total, IsChange: true, Rows: some, Events: []string{"anger"}},
			},
			"anger(background) tool": {"anger": {Directness: Reaction, Heuristic: true, Rows: noise}, "tool": {Directness: Fault, Rows: few}},
			"burst":                  {"burst": {Directness: Reaction, Heuristic: true, Rows: between(997, 1000)}},
		} {
			if got := grouped(symptoms); got != want {
				t.Errorf("seed %d: got %q, want %q", seed, got, want)
			}
		}
	}
}
