package console

import (
	"net/http"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
	queryfield "github.com/callboard/callboard/tools/query/field"
)

// serveSuggestions sends, as JSON, what the inputs of a form may suggest: the values of the field
// that the query names, or else the names of the fields and the measures of them. Pages ask for
// these when an input is first used, so they do not wait for them.
func serveSuggestions(r *pageRequest) error {
	if err := r.chooseWindow(allTime); err != nil {
		return err
	}
	listed, err := r.callTool("list_fields", r.Window.bounds(r.params("field"), "from", "to"))
	if err != nil {
		return err
	}
	var names, numbers, values []string
	for _, described := range field[[]any](listed, "fields") {
		names = append(names, field[string](described, "field"))
		if field[string](described, "type") == queryfield.Number.String() {
			numbers = append(numbers, field[string](described, "field"))
		}
		for _, top := range field[[]any](described, "top_values") {
			values = append(values, textOf(field[any](top, "value")))
		}
	}
	names = append(names, textsOf(field[[]any](listed, "other_fields"))...)
	for _, f := range queryfield.Fixed() { // The list leaves out those that have one value, or that it has no room for.
		if !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
		if f.Type == queryfield.Number && !slices.Contains(numbers, f.Name) {
			numbers = append(numbers, f.Name)
		}
	}
	measures := []string{"count", "error_rate", "distinct(user_id)", "distinct(session_id)"}
	for _, name := range numbers {
		measures = append(measures, "avg("+name+")", "p95("+name+")", "sum("+name+")")
	}
	body, err := wire.Marshal(object{
		"fields": names, "groups": slices.Concat([]string{"day", "hour", "week"}, names), "measures": measures, "values": values,
	})
	if err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(http.StatusOK)
	_, _ = r.w.Write(body) // A client that has gone needs none.
	return nil
}
