package shift

import (
	"slices"
	"testing"
)

// volumes are in traces a day.
var volumes = [...]float64{20, 100, 1000}

// smallestChanges has the table in docs/internals/changes.md. alter makes a change of some size.
var smallestChanges = []struct {
	name, kind string
	sizes      [len(volumes)]float64
	alter      func(r *request, size float64)
}{
	{"cost", Cost, [...]float64{1.4, 1.35, 1.35}, func(r *request, ratio float64) {
		r.systemTokens = (r.systemTokens+r.inputTokens+60*r.toolCalls)*ratio - r.inputTokens - 60*r.toolCalls
	}},
	{"a step's latency", StepLatency, [...]float64{1.6, 1.6, 1.6}, func(r *request, ratio float64) { r.toolMillis *= ratio }},
	{"a step's latency for one tenant of four", StepLatency, [...]float64{2.5, 1.7, 1.6}, func(r *request, ratio float64) {
		if r.tenant == "ash" {
			r.toolMillis *= ratio
		}
	}},
	{"errors", ErrorRate, [...]float64{0.25, 0.1, 0.04}, func(r *request, rate float64) { r.fails = rate }},
	{"JSON that does not parse", JSONOutput, [...]float64{0.3, 0.08, 0.05}, func(r *request, rate float64) { r.parses = 1 - rate }},
	{"unhelpful answers", Score, [...]float64{0.7, 0.3, 0.25}, func(r *request, rate float64) { r.helpful = 1 - rate }},
}

// isFound reports whether a change is found after four days, with a week before it, in one of 20 workflows.
func isFound(seed uint64, perDay float64, kind string, alter func(r *request)) bool {
	table, _ := simulation{seed: seed, days: 11, perDay: perDay, spread: 0.35, alter: func(r *request) {
		if r.day > 7 {
			alter(r)
		}
	}}.run()
	// The other series are left out for speed, but still share the allowance for false alarms.
	watched := 20 * len(table.Series)
	table.Series = slices.DeleteFunc(table.Series, func(s Series) bool { return s.Kind != kind || s.ModelCall })
	return len(Detect(table, watched)) > 0
}

func TestTheSmallestDocumentedChangesAreFound(t *testing.T) {
	runs, missed := 0, 0
	for _, c := range smallestChanges {
		for i, perDay := range volumes {
			found := 0
			for seed := range uint64(*repeats) {
				if isFound(seed, perDay, c.kind, func(r *request) { c.alter(r, c.sizes[i]) }) {
					found++
				}
			}
			t.Logf("%s of %g at %g a day: found in %d of %d", c.name, c.sizes[i], perDay, found, *repeats)
			runs, missed = runs+*repeats, missed+*repeats-found
		}
	}
	if missed*10 > runs {
		t.Errorf("missed %d of %d, want at most 1 in 10", missed, runs)
	}
}
