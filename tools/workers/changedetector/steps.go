package changedetector

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/callboard/callboard/tools/detect/shift"
)

// maxCountedSteps bounds the memory for a workflow whose span names never repeat.
const maxCountedSteps = 4096

// step is the calls of one step in each trace of a history.
type step struct {
	name string
	// traces counts those that ran it. lastRow is the last of them, plus one.
	traces, lastRow int
	// first counts the traces whose first span it is, and modelCalls its spans that call a model.
	first, modelCalls int
	// calls and millis are the number of its spans in each trace, and their total duration.
	calls, millis []float64
}

// addStepSeries adds the latency of each common step, and whether it ran.
func (t *table) addStepSeries(h *history) {
	steps := commonSteps(h)
	measureSteps(h, steps)
	modelCalls := h.numbers("llm_call_count")
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		s := steps[name]
		// The root's latency is the trace's, and its name only says how the workflow was entered.
		if s.first == s.traces {
			continue
		}
		t.add(shift.Series{Kind: shift.StepLatency, Subject: name, ModelCall: s.modelCalls > 0, Values: s.latencies()})
		t.add(shift.Series{Kind: shift.MissingStep, Subject: name, Values: s.absences(modelCalls, s.newNames(steps))})
	}
}

// commonSteps returns the steps that the most traces ran, by name.
func commonSteps(h *history) map[string]*step {
	steps, names := map[string]*step{}, h.columnsOf("step")
	for n, r := range h.rows {
		from, to := h.spansOf(r)
		for span := from; span < to; span++ {
			name := names.value(r.part, span).Text
			if steps[name] == nil && name != "" && len(steps) < maxCountedSteps {
				steps[name] = &step{name: name}
			}
			if s := steps[name]; s != nil && s.lastRow != n+1 {
				s.traces, s.lastRow = s.traces+1, n+1
				if span == from {
					s.first++
				}
			}
		}
	}
	ranked := slices.SortedFunc(maps.Values(steps), func(a, b *step) int { return cmp.Or(b.traces-a.traces, cmp.Compare(a.name, b.name)) })
	for n, s := range ranked {
		if n >= maxSteps || s.traces < minValues {
			delete(steps, s.name)
		}
	}
	return steps
}

// measureSteps fills in the calls and the durations of the steps.
func measureSteps(h *history, steps map[string]*step) {
	for _, s := range steps {
		s.calls, s.millis = make([]float64, len(h.rows)), make([]float64, len(h.rows))
	}
	names, latencies, callsModel := h.columnsOf("step"), h.columnsOf("latency_ms"), h.columnsOf("llm_call")
	for n, r := range h.rows {
		for span, to := h.spansOf(r); span < to; span++ {
			if s := steps[names.value(r.part, span).Text]; s != nil {
				s.calls[n]++
				s.millis[n] += latencies.value(r.part, span).Number
				s.modelCalls += int(callsModel.value(r.part, span).Number)
			}
		}
	}
}

// latencies returns the mean duration of the step's calls in each trace, or NaN if it has none.
func (s *step) latencies() []float64 {
	values := make([]float64, len(s.calls))
	for n, calls := range s.calls {
		values[n] = s.millis[n] / calls
	}
	return values
}

// absences returns 1 for each trace that ran neither the step nor one of its new names. The name of
// a model call changes with the provider's library, so such a step is missing only if the trace
// makes fewer model calls.
func (s *step) absences(modelCalls []float64, newNames []*step) []float64 {
	fewest := math.Inf(1)
	for n, calls := range s.calls {
		if calls > 0 && s.modelCalls > 0 {
			fewest = min(fewest, modelCalls[n])
		}
	}
	values := make([]float64, len(s.calls))
	for n, calls := range s.calls {
		if calls == 0 && modelCalls[n] < fewest && !slices.ContainsFunc(newNames, func(other *step) bool { return other.calls[n] > 0 }) {
			values[n] = 1
		}
	}
	return values
}
