package investigator

import (
	"fmt"

	"github.com/callboard/callboard/persistence/fixes"
)

const (
	// fullConfidenceTraces is the size of an incident beyond which more traces add no confidence.
	fullConfidenceTraces = 10
	// maxCauseConfidence caps the cause factor, since a correlation is no experiment.
	maxCauseConfidence = 0.9
)

// factors returns the weighted factors that make up the fix's confidence.
func (r *report) factors() []fixes.Factor {
	cause := fixes.Factor{Name: "cause", Weight: 0.4, Detail: "No feature sets the failing traces apart."}
	if s := r.cause; s != nil {
		gap := float64(s.failing)/float64(len(r.failing)) - float64(s.passing)/float64(len(r.passing))
		cause.Value = roundToHundredths(maxCauseConfidence * gap * (1 - s.correctedP) * (1 - 0.2*float64(len(r.confounders))))
		cause.Detail = fmt.Sprintf("It is in %s. Features confounded with it: %d.", r.describeCounts(s.failing, s.passing), len(r.confounders))
	}
	kind := fixes.Factor{Name: "failure_kind", Weight: 0.15, Detail: "The kind of failure says little about what to change."}
	if !r.vague {
		kind.Value, kind.Detail = 1, fmt.Sprintf("Recognized as: %s.", r.kind)
	}
	code := fixes.Factor{Name: "code_location", Weight: 0.1, Detail: "The span gives no usable code location."}
	if safeLocation(r.code) != nil {
		code.Value, code.Detail = 1, "The span says where its code is."
	}
	signal := fixes.Factor{Name: "signal", Weight: 0.15, Value: 1, Detail: "The span itself reports an error."}
	if d := r.incident.Detected; d != nil && d.Rule.Type == "classifier" {
		signal.Value, signal.Detail = 0.5, "A classifier flagged the traces, and may be wrong."
	} else if d != nil {
		signal.Value, signal.Detail = 0.8, "The traces match a detection's rule."
	}
	recurrence := fixes.Factor{
		Name: "recurrence", Weight: 0.2, Value: roundToHundredths(min(1, float64(r.incident.Count)/fullConfidenceTraces)),
		Detail: fmt.Sprintf("The incident has %s.", formatTraceCount(r.incident.Count)),
	}
	return []fixes.Factor{cause, recurrence, signal, kind, code}
}

// confidence returns the weighted sum of the factors.
func confidence(factors []fixes.Factor) (sum float64) {
	for _, factor := range factors {
		sum += factor.Weight * factor.Value
	}
	return roundToHundredths(sum)
}
