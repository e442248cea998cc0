package triage

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/tools/query/stats"
)

const (
	// minExplained is the share of a symptom's unusual traces that more direct ones must account
	// for. minExplainedOverNoise is enough if the rest are only a heuristic's background.
	minExplained          = 0.5
	minExplainedOverNoise = 0.2
	// minExplainedExcess is the share of the rise in a total that one symptom must account for.
	minExplainedExcess = 0.7
	// Two sets of traces are practically the same if each has minCoinciding of the other.
	minCoinciding = 0.8
	// overlapAlpha is the significance level for the overlap of two symptoms.
	overlapAlpha = 0.005
	// A symptom that saturatedShare of a period's traces have leaves too few to compare them with.
	saturatedShare = 0.9
)

// explain returns the candidate that a symptom is an effect of, or nil. The workflow has so many traces.
func explain(s *Symptom, candidates []*Symptom, traces int) *Symptom {
	return cmp.Or(explainByAssociation(s, candidates, traces), explainByExcess(s, candidates), explainByCoincidence(s, candidates))
}

// explainByAssociation returns the candidate that accounts for the most traces of a symptom, if
// the candidates together account for enough of them. Otherwise it returns nil.
func explainByAssociation(s *Symptom, candidates []*Symptom, traces int) (best *Symptom) {
	attributed, total, most := map[int]float64{}, 0.0, 0.0
	for _, candidate := range candidates {
		shared := Intersect(s.Rows, candidate.Rows)
		fraction := attributableFraction(candidate, s, len(shared))
		for _, row := range shared {
			gain := max(0, fraction-attributed[row])
			attributed[row] += gain
			total += gain
		}
		if own := fraction * float64(len(shared)); own > most {
			best, most = candidate, own
		}
	}
	share := total / float64(len(s.Rows))
	if share >= minExplained*(1-s.Usual) {
		return best
	}
	rest := slices.DeleteFunc(slices.Clone(s.Rows), func(row int) bool { return attributed[row] > 0 })
	if s.Heuristic && share >= minExplainedOverNoise && isBackground(rest, traces) {
		return best
	}
	return nil
}

// attributableFraction returns the share of the traces common to two symptoms that chance does not
// explain, or 0 if it may explain them all. Chance is judged within the period in which both occur,
// so a common period is no evidence by itself.
func attributableFraction(direct, s *Symptom, shared int) float64 {
	if shared == 0 {
		return 0
	}
	if sameEvent(direct, s) {
		return 1
	}
	from, to := max(direct.Rows[0], s.Rows[0]), min(direct.Rows[len(direct.Rows)-1], s.Rows[len(s.Rows)-1])
	period := Rate{countBetween(direct.Rows, from, to), to - from + 1}
	// Bad answers and complaints are to be expected while a fault hits every trace.
	if period.Share() >= saturatedShare && direct.Directness <= Fault && (s.Directness == Outcome || s.Directness == Reaction) {
		return 1
	}
	among, apart := Rate{shared, period.Failing}, Rate{countBetween(s.Rows, from, to) - shared, period.Traces - period.Failing}
	if among.Share() < 2*apart.Share() || !among.exceeds(apart, overlapAlpha) {
		return 0
	}
	return 1 - apart.Share()/among.Share()
}

// explainByExcess returns a candidate whose traces account for most of the rise in a total, or nil.
// A few very costly traces can do that, though many others show the change slightly.
func explainByExcess(s *Symptom, candidates []*Symptom) *Symptom {
	var all stats.Sample
	for _, excess := range s.Excess {
		all.Add(excess)
	}
	if all.Sum <= 0 {
		return nil
	}
	for _, candidate := range candidates {
		var among stats.Sample
		for _, row := range candidate.Rows {
			if at, found := slices.BinarySearch(s.Rows, row); found {
				among.Add(s.Excess[at])
			}
		}
		apart := all.Minus(among)
		if apart.N > 0 && among.Sum-among.N*apart.Mean() >= minExplainedExcess*all.Sum && stats.TTest(among, apart) <= overlapAlpha {
			return candidate
		}
	}
	return nil
}

// explainByCoincidence returns a candidate that has practically the same traces as a symptom, or
// nil. If every trace of a period has both, no test can tell, so a possible effect is taken for one
// and two faults stay apart. The several errors of one outage count together.
func explainByCoincidence(s *Symptom, candidates []*Symptom) *Symptom {
	var largestError *Symptom
	inErrors := 0
	for _, candidate := range candidates {
		shared := len(Intersect(s.Rows, candidate.Rows))
		mayBeEffect := s.Directness >= Outcome || s.Directness == StepChange && candidate.Directness < StepChange
		if !mayBeEffect || float64(shared) < minCoinciding*float64(len(candidate.Rows)) {
			continue
		}
		if candidate.Directness == Exception {
			inErrors += shared
			largestError = cmp.Or(largestError, candidate)
			shared, candidate = inErrors, largestError
		}
		if float64(shared) >= minCoinciding*float64(len(s.Rows)) {
			return candidate
		}
	}
	return nil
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
