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
	cause := fixes.Factor{Name: "cause", Weight: 0.4, Detail: "No feature sets the affected traces apart."}
	if causes := r.found.Causes; len(causes) > 0 {
		// Together the causes are in no more traces than the rarest of them.
		affected, baseline := 1.0, 1.0
		for _, c := range causes {
			affected, baseline = min(affected, c.AffectedShare), min(baseline, c.BaselineShare)
		}
		cause.Value = roundToHundredths(maxCauseConfidence * max(affected-baseline, 0))
		cause.Detail = fmt.Sprintf("It is in %s of the affected traces and %s of the others.", formatShare(affected), formatShare(baseline))
	}
	kind := fixes.Factor{Name: "failure_kind", Weight: 0.15, Detail: "The kind of failure says little about what to change."}
	if !r.Vague {
		kind.Value, kind.Detail = 1, fmt.Sprintf("Recognized as: %s.", r.Kind)
	}
	code := fixes.Factor{Name: "code_location", Weight: 0.1, Detail: "The span gives no usable code location."}
	if safeLocation(r.suspect.code) != nil {
		code.Value, code.Detail = 1, "The span says where its code is."
	}
	signal := fixes.Factor{Name: "signal", Weight: 0.15, Value: 1, Detail: "The span itself reports an error."}
	if d := r.incident.Detected; r.incident.Change != nil {
		signal.Value, signal.Detail = 0.8, "A figure changed by more than chance allows."
	} else if d != nil && d.Rule.Type == "classifier" {
		signal.Value, signal.Detail = 0.5, "A classifier flagged the traces, and may be wrong."
	} else if d != nil {
		signal.Value, signal.Detail = 0.8, "The traces match a detection's rule."
	}
	recurrence := fixes.Factor{
		Name: "recurrence", Weight: 0.2, Value: roundToHundredths(min(1, float64(r.incident.Count)/fullConfidenceTraces)),
		Detail: fmt.Sprintf("The incident has %s.", formatCount(r.incident.Count, "trace")),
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
