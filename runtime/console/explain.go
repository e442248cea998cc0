package console

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
)

// minBaseline is the least time that a stretch is compared with.
const minBaseline = 7 * day

// explainURL returns the address of the page that explains a stretch of a chart, with some
// parameters as for Link. It is empty if the user may not have that page.
func (r *pageRequest) explainURL(pairs ...any) string {
	if !r.MayRead("explain_difference") {
		return ""
	}
	return r.Link("explain", pairs...)
}

// showExplanation shows how the traces of a window differ from those of the time before it.
func showExplanation(r *pageRequest) error {
	if err := r.chooseWindow("24h"); err != nil {
		return err
	}
	where, measure := r.LinkedConditions(), cmp.Or(r.Param("measure"), "count")
	r.Window.To = min(r.Window.To, wire.Now().Add(day))
	baseline := r.Window.before()
	if !isAdditive(measure) { // A total is comparable only over the same length of time.
		baseline.From = min(baseline.From, baseline.To.Add(-minBaseline))
	}
	err := r.load(toolQuery{"explanation", "explain_difference", object{
		"measure": measure, "rows": r.Param("rows"),
		"selection": r.Window.bounds(object{"where": where}, "from", "to"), "baseline": baseline.bounds(object{"where": where}, "from", "to"),
	}})
	if err != nil {
		return err
	}
	r.Data["measure"], r.Data["unit"], r.Data["where"] = measure, unitOf(measure), where
	r.Data["from"], r.Data["to"], r.Data["baseline_from"] = r.Window.From.String(), r.Window.To.String(), baseline.From.String()
	r.Data["causes"] = r.linkCauses(field[[]any](r.Data, "explanation", "causes"), where)
	r.Data["lesser"] = r.linkCauses(field[[]any](r.Data, "explanation", "difference", "lesser_causes"), where)
	r.Data["alternatives"] = r.linkCauses(field[[]any](r.Data, "explanation", "alternatives"), where)
	return r.render("explain", "How this stretch differs")
}

// linkCauses gives each cause a url, which leads to the traces that meet it and some other conditions.
func (r *pageRequest) linkCauses(causes, where []any) []any {
	asRule := func(cause any) any {
		return rule(field[string](cause, "field"), field[string](cause, "operator"), field[any](cause, "value"))
	}
	for n, cause := range causes {
		conditions := append(slices.Clip(where), asRule(cause))
		if field[string](cause, "operator") == "is_empty" && n+1 < len(causes) { // The next says which spans lack the value.
			conditions = append(conditions, asRule(causes[n+1]))
		}
		field[object](cause)["url"] = r.Link("traces", "where", conditions)
	}
	return causes
}
