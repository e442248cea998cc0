package console

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

// rule returns one condition of a where.
func rule(name, operator string, value any) object {
	if strings.HasSuffix(operator, "empty") {
		return object{"field": name, "operator": operator}
	}
	return object{"field": name, "operator": operator, "value": value}
}

// groupRule returns the condition that selects one group of a result of aggregate.
func groupRule(name string, key any) object {
	if key == nil {
		return rule(name, "is_empty", nil)
	}
	return rule(name, "=", key)
}

// describeRule returns a condition as a person would write it.
func describeRule(condition any) string {
	name := field[string](condition, "field")
	if name == "" { // A group of conditions.
		return textOf(condition)
	}
	value := field[any](condition, "value")
	return strings.TrimSpace(name + " " + strings.ReplaceAll(field[string](condition, "operator"), "_", " ") + " " + strings.Join(textsOf(value), ", "))
}

// LinkedConditions returns the conditions in the parameters named where, which links give as JSON.
// A form shows each as a checkbox.
func (r *pageRequest) LinkedConditions() (conditions []any) {
	for _, text := range normalized(r.URL.Query()["where"]) {
		if !wire.Valid([]byte(text)) {
			conditions = append(conditions, text) // The tool refuses it.
			continue
		}
		for _, condition := range gjson.Parse(text).Array() {
			conditions = append(conditions, decodeJSON(condition))
		}
	}
	return conditions
}

// TypedConditions returns the rows of the template "conditions" that were filled in.
func (r *pageRequest) TypedConditions() []any {
	_ = r.ParseForm() // What it cannot read is left out.
	conditions := []any{}
	at := func(name string, n int) string {
		if values := r.Form[name]; n < len(values) {
			return strings.TrimSpace(values[n])
		}
		return ""
	}
	for n := range r.Form["field"] {
		if at("field", n)+at("value", n) != "" {
			conditions = append(conditions, rule(at("field", n), at("operator", n), at("value", n)))
		}
	}
	return conditions
}

// conditions returns all the conditions of the page, as a tool's where.
func (r *pageRequest) conditions() ([]any, error) {
	typed := r.TypedConditions()
	if slices.ContainsFunc(typed, func(condition any) bool { return field[string](condition, "field") == "" }) {
		return nil, fault.Invalid("A condition has a value but no field.")
	}
	return slices.Concat(r.LinkedConditions(), typed), nil
}

// conditionRow is the three fields of one row of the template "conditions".
type conditionRow struct{ Field, Operator, Value fieldView }

// conditionRows returns a row for each of some conditions, and a blank one.
func conditionRows(conditions []any) (rows []conditionRow) {
	for _, condition := range append(slices.Clip(conditions), object{"operator": "="}) {
		view := func(name, label string) fieldView {
			return fieldView{Name: name, Label: label, Values: textsOf(field[any](condition, name))}
		}
		rows = append(rows, conditionRow{view("field", "Field"), view("operator", "Test").Among(
			"=|is", "!=|is not", ">|is above", "<|is below", ">=|is at least", "<=|is at most", "contains", "not_contains|does not contain",
			"in|is one of", "not_in|is none of", "is_empty|is empty", "is_not_empty|is not empty",
		), view("value", "Value")})
	}
	return rows
}
