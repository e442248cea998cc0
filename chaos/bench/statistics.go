package bench

import (
	"math"
	"slices"
	"time"
)

// A Result is a measure's outcome.
type Result struct {
	Name string `json:"name"`
	Goal
	Subjects []SubjectResult `json:"subjects"`
	// Advantage is how many times better than its best peer Callboard was. It is
	// zero without a peer, or if a value was too small to measure.
	Advantage float64 `json:"ratio,omitzero"`
	// Met reports whether Callboard reached the target. It is true if there is none.
	Met bool `json:"met"`
	// Timings replaces Subjects in the result of a sweep.
	Timings []Timing `json:"timings,omitzero"`
}

// A SubjectResult is one subject's samples, and the median of each of their figures.
type SubjectResult struct {
	Subject string   `json:"name"`
	Median  Sample   `json:"median"`
	Rounds  []Sample `json:"rounds"`
}

// newResult computes each subject's medians, and compares Callboard's with the goal.
func newResult(name string, goal Goal, subjects []SubjectResult) Result {
	var own float64
	var peers []float64
	for i := range subjects {
		subject := &subjects[i]
		subject.Median = medianSample(subject.Rounds)
		if subject.Subject == Callboard {
			own = subject.Median.Value
		} else {
			peers = append(peers, subject.Median.Value)
		}
	}
	advantage := goal.advantage(own, peers)
	met := advantage >= goal.Ratio && (goal.Ceiling == 0 || own <= goal.Ceiling)
	return Result{Name: name, Goal: goal, Subjects: subjects, Advantage: advantage, Met: met}
}

// advantage returns how many times better own is than the best of peers, or zero if that is undefined.
func (g Goal) advantage(own float64, peers []float64) float64 {
	switch {
	case len(peers) == 0 || min(own, slices.Min(peers)) <= 0:
		return 0
	case g.LowerIsBetter:
		return slices.Min(peers) / own
	default:
		return own / slices.Max(peers)
	}
}

func medianSample(samples []Sample) Sample {
	of := func(field func(Sample) float64) float64 {
		values := make([]float64, len(samples))
		for i, sample := range samples {
			values[i] = field(sample)
		}
		slices.Sort(values)
		return median(values)
	}
	return Sample{
		Value:         of(func(s Sample) float64 { return s.Value }),
		P50:           of(func(s Sample) float64 { return s.P50 }),
		P99:           of(func(s Sample) float64 { return s.P99 }),
		CPU:           of(func(s Sample) float64 { return s.CPU }),
		ServerBusy:    of(func(s Sample) float64 { return s.ServerBusy }),
		GeneratorBusy: of(func(s Sample) float64 { return s.GeneratorBusy }),
	}
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

// Percentile returns the nearest-rank percentile of times that are sorted.
func Percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[int(math.Ceil(float64(len(sorted)*percent)/100))-1]
}
