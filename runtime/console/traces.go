package console

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/fault"
)

const tracesPerPage = 25

// labelFilters are the filters of the traces page whose inputs suggest the values of the field with
// the same name, and numberFilters are the others that are typed in.
var (
	labelFilters  = []string{"workflow_name", "model", "tool_name", "environment", "version", "framework", "session_id", "user_id", "tag"}
	numberFilters = []string{"min_duration", "min_cost"}
)

func showTraces(r *pageRequest) error {
	if err := r.load(r.optionalQuery("detections", "list_detections", object{"limit": 500})); err != nil {
		return err
	}
	if err := r.search(); err != nil {
		r.showError(err) // The form stays, to be corrected.
	}
	var filters []fieldView
	for _, name := range slices.Concat(labelFilters, numberFilters) {
		filter := r.Query(name, labelOf(name))
		if slices.Contains(labelFilters, name) {
			filter = filter.Suggesting("values:" + name)
		}
		filters = append(filters, filter)
	}
	more := append(slices.Clone(filters[1:]), r.DateField("date_from"), r.DateField("date_to"))
	r.Data["workflow"], r.Data["more"] = filters[0], more
	r.Data["has_more"] = slices.ContainsFunc(more, func(v fieldView) bool { return v.Value() != "" })
	r.Data["detection"] = fieldView{Name: "detection_name", Label: "Detection", Values: []string{r.chosenDetection()}}
	return r.render("traces", "Traces")
}

// search loads the page of traces that the parameters select.
func (r *pageRequest) search() error {
	if err := r.chooseWindow(allTime); err != nil {
		return err
	}
	arguments := r.params(slices.Concat(labelFilters, numberFilters, []string{"query", "mode", "match", "sort", "has_error", "detection_name"})...)
	arguments["where"], arguments["offset"], arguments["limit"], arguments["preview_chars"] = r.LinkedConditions(), r.Offset(), tracesPerPage, 200
	r.highlighter = newHighlighter(r.Param("query"), nil)
	return r.load(toolQuery{"search", "search_traces", r.Window.bounds(arguments, "date_from", "date_to")})
}

// chosenDetection returns the slug of the detection whose traces the page lists, if any.
func (r *pageRequest) chosenDetection() string {
	return detections.Slug(cmp.Or(r.Param("detection_name"), field[string](r.Data, "detection", "slug")))
}

// IsChosenDetection reports whether the page lists the traces that the named detection flags.
func (r *pageRequest) IsChosenDetection(name string) bool {
	return detections.Slug(name) == r.chosenDetection()
}

// TraceURL returns the address of a result of search_traces. It opens on the span that matched
// or was flagged, with the search's words marked.
func (r *pageRequest) TraceURL(result any) string {
	detection := r.chosenDetection()
	var span any
	if matched := field[[]any](result, "matched_spans"); len(matched) > 0 && detection == "" {
		span = field[any](matched[0], "span_id")
	}
	return r.Link("traces/"+field[string](result, "trace_id"), "period", "", "date_from", "", "date_to", "", "span", span, "query", r.Param("query"), "detection", detection)
}

var spanFields = []string{
	"input_value", "output_value", "error_message", "start_time", "model", "prompt_tokens", "completion_tokens", "cost_usd",
	"code_filepath", "code_function", "code_lineno", "attributes", "events", "logs",
}

func showTrace(r *pageRequest) error {
	id := r.PathValue("id")
	err := r.load(toolQuery{"outline", "outline_trace", object{"trace_id": id, "span_id": r.Param("span"), "offset": r.Param("offset"), "detection": r.Param("detection")}})
	if err != nil {
		return err
	}
	err = r.load(toolQuery{"trace", "get_trace_context", object{
		"trace_id": id, "span_id": field[string](r.Data, "outline", "selected"), "char_offset": r.Param("from"),
		"fields": spanFields, "max_bytes": 300_000,
	}})
	if err != nil {
		return err
	}
	var fixes []string
	for _, incident := range field[[]any](r.Data, "trace", "incidents") {
		fixes = append(fixes, field[string](incident, "triage_id"))
	}
	r.Data["fixes"] = slices.Compact(normalized(fixes)) // Several incidents may share one.
	r.highlighter = newHighlighter(r.Param("query"), field[[]any](r.Data, "outline", "highlights"))
	return r.render("trace", field[string](r.Data, "trace", "name"))
}

// SpanURL returns the address of another span of this page's trace.
func (r *pageRequest) SpanURL(span any) string {
	return r.Link("traces/"+r.PathValue("id"), "span", span, "query", r.Param("query")) + "#span"
}

// showComparison shows two traces side by side. Given one, it takes as the other the latest trace
// of that workflow that had no error.
func showComparison(r *pageRequest) (err error) {
	ids := r.filled("trace")
	if len(ids) == 1 {
		other, err := r.passingTraceLike(ids[0])
		if err != nil {
			return err
		}
		ids = append(ids, other)
	}
	if len(ids) != 2 {
		return fault.Invalid("Choose one or two traces to compare.")
	}
	err = r.load(toolQuery{"comparison", "compare_traces", object{"trace_id": ids[0], "other_trace_id": ids[1], "offset": r.Offset(), "limit": 200}})
	if err != nil {
		return err
	}
	return r.render("compare", "Two traces")
}

// passingTraceLike returns the latest other trace of a trace's workflow that had no error.
func (r *pageRequest) passingTraceLike(id string) (string, error) {
	given, err := r.callTool("get_trace_context", object{"trace_id": id, "limit": 1, "include_evaluations": false})
	if err != nil {
		return "", err
	}
	passing, err := r.callTool("search_traces", object{"workflow_name": given["workflow"], "has_error": false, "limit": 2, "fields": []string{"trace_id"}})
	for _, result := range field[[]any](passing, "results") {
		if other := field[string](result, "trace_id"); other != given["trace_id"] {
			return other, nil
		}
	}
	return "", cmp.Or(err, error(fault.NotFoundf("This workflow has no other trace without an error. Tick two traces in a list to compare them.")))
}
