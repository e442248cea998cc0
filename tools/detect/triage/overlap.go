package triage

import (
	"slices"

	"github.com/callboard/callboard/tools/query/stats"
)

const (
	// minExplained is the share of a symptom's traces that more direct ones must account for.
	minExplained = 0.6
	// Two sets of traces are practically the same if each has minCoinciding of the other.
	minCoinciding = 0.8
	// overlapAlpha is the significance level for the overlap of two symptoms.
	overlapAlpha = 0.005
	// A symptom that saturatedShare of a period's traces have leaves too few to compare them with.
	saturatedShare = 0.9
)

// explain returns the candidate that accounts for the most traces of a symptom, if some candidates
// together account for it. Otherwise it returns nil.
func explain(s *Symptom, candidates []*Symptom) *Symptom {
	var byAssociation, byCoincidence coverage
	for _, candidate := range candidates {
		shared := Intersect(s.Rows, candidate.Rows)
		if len(shared) == 0 {
			continue
		}
		if associated(candidate, s, len(shared)) {
			byAssociation.add(candidate, shared)
		}
		// If every trace of a period has both, no test can tell. A possible effect is then taken
		// for one if it has practically the same traces, and two faults stay apart.
		mayBeEffect := s.Directness >= Outcome || s.Directness == StepChange && candidate.Directness < StepChange
		if mayBeEffect && float64(len(shared)) >= minCoinciding*float64(len(candidate.Rows)) {
			byCoincidence.add(candidate, shared)
		}
	}
	unusual := (1 - s.Usual) * float64(len(s.Rows))
	if float64(len(byAssociation.rows)) >= minExplained*unusual {
		return byAssociation.largest
	}
	if float64(len(byCoincidence.rows)) >= minCoinciding*unusual {
		return byCoincidence.largest
	}
	return nil
}

// coverage is the union of the rows that some symptoms share with another, and the one that shares most.
type coverage struct {
	rows    map[int]bool
	largest *Symptom
	most    int
}

func (c *coverage) add(s *Symptom, shared []int) {
	if c.rows == nil {
		c.rows = map[int]bool{}
	}
	for _, row := range shared {
		c.rows[row] = true
	}
	if len(shared) > c.most {
		c.largest, c.most = s, len(shared)
	}
}

// associated reports whether two symptoms share more traces than chance allows. Chance is judged
// within the period in which both occur, so a common period is no evidence by itself.
func associated(direct, s *Symptom, shared int) bool {
	if sameEvent(direct, s) {
		return true
	}
	from, to := max(direct.Rows[0], s.Rows[0]), min(direct.Rows[len(direct.Rows)-1], s.Rows[len(s.Rows)-1])
	period := Rate{countBetween(direct.Rows, from, to), to - from + 1}
	// Bad answers and complaints are to be expected while a fault hits every trace.
	if period.Share() >= saturatedShare && direct.Directness <= Fault && (s.Directness == Outcome || s.Directness == Reaction) {
		return true
	}
	among, apart := Rate{shared, period.Failing}, Rate{countBetween(s.Rows, from, to) - shared, period.Traces - period.Failing}
	return among.Share() >= 2*apart.Share() && among.exceeds(apart, overlapAlpha)
}

// Rate is how many of some traces have a symptom.
type Rate struct{ Failing, Traces int }

// Share returns the share of the traces that have the symptom, which is 0 if there are none.
func (r Rate) Share() float64 { return float64(r.Failing) / float64(max(r.Traces, 1)) }

// exceeds reports whether the rate is above another by Fisher's exact test, at a significance level.
func (r Rate) exceeds(other Rate, alpha float64) bool {
	sample := func(r Rate) stats.Sample {
		return stats.Sample{N: float64(r.Traces), Sum: float64(r.Failing), Squares: float64(r.Failing)}
	}
	return r.Traces > 0 && other.Traces > 0 && stats.Fisher(sample(r), sample(other)) <= alpha
}

// Intersect returns the rows that are in both of two ascending lists.
func Intersect(a, b []int) (shared []int) {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, row := range a {
		at, found := slices.BinarySearch(b, row)
		if found {
			shared = append(shared, row)
		}
		b = b[at:]
	}
	return shared
}

// countBetween counts the ascending rows that are at least from and at most to.
func countBetween(rows []int, from, to int) int {
	first, _ := slices.BinarySearch(rows, from)
	end, _ := slices.BinarySearch(rows, to+1)
	return end - first
}
