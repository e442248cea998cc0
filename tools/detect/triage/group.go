// Package triage decides which incidents get a fix, and when: it groups the symptoms of one problem,
// tells background noise from a problem, orders and limits investigations, and judges whether a
// dismissed or resolved problem is back. It is pure and deterministic, and does no I/O. It imports
// stats and protocol.
package triage

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/ident"
)

// Directness says how close a symptom is to the fault behind it. The lower one leads a problem.
type Directness int

const (
	// Exception is an error that a span raised.
	Exception Directness = iota
	// Fault is a silent failure of one step, such as an error inside a tool's result, or a loop.
	Fault
	// StepChange is a change in what one step does, such as its latency or its retrieval scores. It
	// and those below may be effects of any symptom above them.
	StepChange
	// Outcome is a bad answer.
	Outcome
	// Reaction is what users or judges made of the answer.
	Reaction
	// Total is a change in a figure of whole traces, such as their cost or their rate of errors.
	Total
)

// Symptom is an incident of one workflow.
type Symptom struct {
	ID         ident.ID
	Directness Directness
	// Rows are its traces, as ascending positions among the workflow's traces in order of start.
	Rows []int
	// Events name what it counts, such as errors or the hits of one detection. A change in the rate
	// of an event is related by definition to the incidents of that event.
	Events   []string
	IsChange bool
	// Usual is the share of a change's rows that would have shown it without the change.
	Usual float64
	// Excess has, for a change in a total such as cost, how much each of Rows adds to it. It may be nil.
	Excess []float64
	// Cured means that retries made up for its errors.
	Cured bool
	// Heuristic means that it comes from a guess about wording, which flags some healthy traces.
	Heuristic bool
}

// Problem is a group of symptoms that share a fix.
type Problem struct {
	Lead    *Symptom
	Related []*Symptom
	// Background means that the lead occurs at a low, steady rate. It deserves a draft only if an
	// investigation finds a cause.
	Background bool
}

// Group sorts the symptoms of a workflow with so many traces into problems. A symptom joins a
// problem if more direct symptoms that are associated with it account for most of its traces. The
// result does not depend on the order of the symptoms.
func Group(symptoms []*Symptom, traces int) []*Problem {
	symptoms = slices.DeleteFunc(slices.Clone(symptoms), func(s *Symptom) bool { return len(s.Rows) == 0 })
	slices.SortFunc(symptoms, func(a, b *Symptom) int {
		return cmp.Or(cmp.Compare(a.Directness, b.Directness), cmp.Compare(len(b.Rows), len(a.Rows)), cmp.Compare(a.Rows[0], b.Rows[0]), bytes.Compare(a.ID[:], b.ID[:]))
	})
	// A symptom that is normal at its usual rate is placed last, so that the change in its rate leads.
	var leading, following []*Symptom
	for _, s := range symptoms {
		if s.Cured || s.Heuristic && predatesItsRise(s, symptoms) {
			following = append(following, s)
		} else {
			leading = append(leading, s)
		}
	}
	var problems []*Problem
	var placed []*Symptom
	problemOf := map[*Symptom]*Problem{}
	for n, s := range slices.Concat(leading, following) {
		explanation := explain(s, placed, traces)
		if n >= len(leading) {
			explanation = cmp.Or(riseOf(s, placed), explanation)
		}
		if explanation == nil {
			problemOf[s] = &Problem{Lead: s, Background: s.Heuristic && isBackground(s.Rows, traces)}
			problems = append(problems, problemOf[s])
		} else {
			problemOf[s] = problemOf[explanation]
			problemOf[s].Related = append(problemOf[s].Related, s)
			problemOf[s].Background = problemOf[s].Background && !s.IsChange
		}
		if n < len(leading) {
			placed = append(placed, s)
		}
	}
	return problems
}

// riseOf returns the first of the others that is a change in the rate of a symptom, or nil.
func riseOf(s *Symptom, others []*Symptom) *Symptom {
	for _, other := range others {
		if other.IsChange && sameEvent(s, other) && len(Intersect(s.Rows, other.Rows)) >= MinTraces {
			return other
		}
	}
	return nil
}

// predatesItsRise reports whether a symptom's rate rose, and it had a usual rate before that.
func predatesItsRise(s *Symptom, others []*Symptom) bool {
	rise := riseOf(s, others)
	return rise != nil && countBetween(s.Rows, 0, rise.Rows[0]-1) >= MinTraces
}

func sameEvent(a, b *Symptom) bool {
	return a.IsChange != b.IsChange && slices.ContainsFunc(a.Events, func(event string) bool { return slices.Contains(b.Events, event) })
}
