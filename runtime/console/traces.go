package console

const tracesPerPage = 25

func showTraces(r *pageRequest) error {
	arguments := r.params("query", "mode", "match", "sort", "offset", "has_error", "workflow_name", "detection_name", "model", "tool_name",
		"environment", "session_id", "user_id", "tag", "version", "min_duration", "min_cost", "date_from", "date_to")
	arguments["limit"], arguments["preview_chars"] = tracesPerPage, 200
	if err := r.load(r.optionalQuery("detections", "list_detections", object{"limit": 500})); err != nil {
		return err
	}
	if err := r.load(toolQuery{"search", "search_traces", arguments}); err != nil {
		r.showError(err) // The form stays, to be corrected.
	}
	return r.render("traces", "Traces")
}

var spanFields = []string{
	"input_value", "output_value", "error_message", "start_time", "model", "prompt_tokens", "completion_tokens", "cost_usd",
	"code_filepath", "code_function", "code_lineno", "attributes", "events", "logs",
}

func showTrace(r *pageRequest) error {
	id := r.PathValue("id")
	if err := r.load(toolQuery{"outline", "outline_trace", object{"trace_id": id, "span_id": r.Param("span"), "offset": r.Param("offset")}}); err != nil {
		return err
	}
	err := r.load(toolQuery{"trace", "get_trace_context", object{
		"trace_id": id, "span_id": field[string](r.Data, "outline", "selected"), "char_offset": r.Param("from"),
		"fields": spanFields, "max_bytes": 300_000,
	}})
	if err != nil {
		return err
	}
	return r.render("trace", field[string](r.Data, "trace", "name"))
}
