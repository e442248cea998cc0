package fixes

import "slices"

// Condition is one comparison of a where, with the field names and operators of queries.
type Condition struct {
	Field string `json:"field"`
	// Operator is empty for "=".
	Operator string `json:"operator,omitzero"`
	// Value is text, a number, a boolean or a list of texts. It is nil for a test of emptiness.
	Value any `json:"value"`
}

// Cause is a condition that sets a problem's traces apart from the others of its workflow.
// A fix's causes together select the problem.
type Cause struct {
	Condition
	// AffectedShare is the share of the problem's traces that meet the condition, and
	// BaselineShare that of the other traces.
	AffectedShare float64 `json:"affected_share"`
	BaselineShare float64 `json:"baseline_share"`
}

// concealConditions replaces the trace text in the fix's causes and scope with digests.
func (f *Fix) concealConditions() {
	f.Causes, f.Scope = slices.Clone(f.Causes), slices.Clone(f.Scope)
	for n, cause := range f.Causes {
		f.Causes[n].Condition = cause.Concealed()
	}
	for n, condition := range f.Scope {
		f.Scope[n] = condition.Concealed()
	}
}
