package console

const tracesPerPage = 25

func showTraces(v *pageRequest) error {
	v.Section = "traces"
	arguments := v.params("query", "mode", "match", "sort", "offset", "has_error", "workflow_name", "detection_name", "model", "tool_name",
		"environment", "session_id", "user_id", "tag", "version", "min_duration", "min_cost", "date_from", "date_to")
	arguments["limit"], arguments["preview_chars"] = tracesPerPage, 200
	if err := v.load(v.optionalQuery("detections", "list_detections", object{"limit": 500})); err != nil {
		return err
	}
	if err := v.load(toolQuery{"search", "search_traces", arguments}); err != nil {
		v.showError(err) // The form stays, to be corrected.
	}
	return v.render("traces", "Traces")
}

var spanFields = []string{
	"input_value", "output_value", "error_message", "start_time", "model", "prompt_tokens", "completion_tokens", "cost_usd",
	"code_filepath", "code_function", "code_lineno", "attributes", "events", "logs",
}

func showTrace(v *pageRequest) error {
	v.Section = "traces"
	id := v.PathValue("id")
	if err := v.load(toolQuery{"outline", "outline_trace", object{"trace_id": id, "span_id": v.Param("span"), "offset": v.Param("offset")}}); err != nil {
		return err
	}
	err := v.load(toolQuery{"trace", "get_trace_context", object{
		"trace_id": id, "span_id": field[string](v.Data, "outline", "selected"), "char_offset": v.Param("from"),
		"fields": spanFields, "max_bytes": 300_000,
	}})
	if err != nil {
		return err
	}
	return v.render("trace", field[string](v.Data, "trace", "name"))
}
