package investigator

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/callboard/callboard/persistence/changes"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/detect/shift"
)

// aggregateCall is the arguments of a call of the aggregate tool.
type aggregateCall struct {
	Rows     string            `json:"rows,omitzero"`
	From     wire.Time         `json:"from"`
	To       wire.Time         `json:"to,omitzero"`
	Where    []fixes.Condition `json:"where"`
	Measures []string          `json:"measures"`
}

// markdown writes the call as a code span. Its texts must be safe names.
func (call aggregateCall) markdown() string {
	call.Where = slices.Clone(call.Where)
	for n := range call.Where {
		call.Where[n].Operator = cmp.Or(call.Where[n].Operator, "=")
	}
	arguments, _ := wire.Marshal(call) // It holds only texts, times and finite numbers.
	return "`aggregate " + string(arguments) + "`"
}

// reproduceImpact gives the call that counts the incident's traces, users and cost.
func (r *report) reproduceImpact() string {
	period := r.period()
	call := aggregateCall{
		From: period.Since, To: period.Until, Where: []fixes.Condition{{Field: "incident_id", Value: r.incident.ID.String()}},
		Measures: []string{"count", "distinct(user_id)", "sum(trace_cost_usd)"},
	}
	return "To count the traces hit, their users and their cost, call " + call.markdown() + "."
}

// reproduceSignal gives the call that measures a signal during its change. It gives nothing if the
// call would need text that a fix may only quote.
func (r *report) reproduceSignal(s changes.Signal) string {
	period := r.period()
	call := aggregateCall{Rows: s.Rows, From: period.Since, To: period.Until, Where: r.inWorkflow(slices.Concat(r.segment(), s.Where)...), Measures: []string{s.Measure}}
	subjectIsPlain := s.Subject == "" || fixes.IsSafeName(s.Subject) || s.Kind == shift.DetectionRate && sanitize(s.Subject, maxNameChars) == s.Subject
	if !subjectIsPlain || slices.ContainsFunc(call.Where, func(c fixes.Condition) bool { return !isPlain(c) }) {
		return ""
	}
	const before = " For the one before, move the window back so that it ends where this one starts."
	if s.Measure != "count" {
		return "To get the figure during it, call " + call.markdown() + "." + before
	}
	showing := call
	showing.Where = slices.Concat(call.Where, slices.DeleteFunc(slices.Clone(s.Shows), func(shows fixes.Condition) bool {
		return slices.ContainsFunc(s.Where, func(c fixes.Condition) bool { return reflect.DeepEqual(c, shows) })
	}))
	return "To get the figure during it, divide " + showing.markdown() + " by " + call.markdown() + "." + before
}
