package console

import (
	"net/http"
	"slices"

	"github.com/callboard/callboard/protocol/wire"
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
	var names, values []string
	measures := []string{"count", "error_rate"}
	for _, described := range field[[]any](listed, "fields") {
		name := field[string](described, "field")
		names = append(names, name)
		if field[string](described, "type") == "number" {
			measures = append(measures, "avg("+name+")", "p95("+name+")", "sum("+name+")")
		} else {
			measures = append(measures, "distinct("+name+")")
		}
		for _, top := range field[[]any](described, "top_values") {
			values = append(values, textOf(field[any](top, "value")))
		}
	}
	names = append(names, textsOf(field[[]any](listed, "other_fields"))...)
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
