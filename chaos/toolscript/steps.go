package toolscript

import "github.com/callboard/callboard/chaos/client"

// EveryTool calls each tool once, with the fewest arguments. The project needs an incident.
var EveryTool = []Step{
	{Tool: "ping"},
	{Tool: "whoami"},
	{Tool: "log_trace", variableArgs: "workflow_name session_id input", captures: paths{"other_trace_id": "trace_id"}},
	{Tool: "search_traces", variableArgs: "query", captures: paths{"found": "results.0"}},
	{Tool: "get_trace_context", variableArgs: "trace_id"},
	{Tool: "get_conversation", variableArgs: "session_id", captures: paths{"turn": "turns.0"}},
	{Tool: "compare_traces", variableArgs: "trace_id other_trace_id"},
	{Tool: "log_evaluation", variableArgs: "trace_id question response"},
	{Tool: "get_trace_evaluations", variableArgs: "trace_id", captures: paths{"answered": "evaluations.0.responses.0"}},
	{Tool: "get_project_analytics", variableArgs: "from to"},
	{Tool: "list_fields", captures: paths{"listed": "fields.0"}},
	{Tool: "aggregate", fixedArgs: client.Params{"group_by": []string{"workflow_name"}, "measures": []string{"count", "error_rate"}}},
	{Tool: "explain_difference", fixedArgs: client.Params{"selection": client.Params{"where": client.Params{"field": "has_error", "operator": "=", "value": true}}}},
	{Tool: "list_incidents", captures: paths{"incident_id": "incidents.0.incident_id"}},
	{Tool: "get_incident", variableArgs: "incident_id"},
	{Tool: "list_incident_traces", variableArgs: "incident_id", captures: paths{"trace_id": "traces.0.trace_id"}},
	{Tool: "list_incident_spans", variableArgs: "incident_id trace_id", captures: paths{"span_id": "spans.0.span_id"}},
	{Tool: "get_incident_span_payload", variableArgs: "incident_id trace_id span_id"},
	{Tool: "get_detection_capabilities"},
	{Tool: "create_detection_group", variableArgs: "name", captures: paths{"group_id": "id"}},
	{Tool: "list_detection_groups"},
	{Tool: "preview_detection", variableArgs: "type config"},
	{Tool: "create_detection", variableArgs: "display_name group_id type config", captures: paths{"detection_id": "id"}},
	{Tool: "list_detections", variableArgs: "group_id", captures: paths{"listed": "detections.0"}},
	{Tool: "get_detection_status", variableArgs: "detection_id"},
	{Tool: "get_detection_trend", variableArgs: "detection_id"},
	{Tool: "update_detection", variableArgs: "detection_id description"},
	{Tool: "delete_detection", variableArgs: "detection_id"},
	{Tool: "triage_create", variableArgs: "title root_cause user_email", captures: paths{"triage_id": "triage_id", "thread_id": "thread_id"}},
	{Tool: "triage_list", captures: paths{"listed": "triage_cards.0"}},
	{Tool: "triage_get", variableArgs: "triage_id"},
	{Tool: "triage_get_investigation", variableArgs: "thread_id"},
	{Tool: "triage_list_steps", variableArgs: "triage_id"},
	{Tool: "triage_update", variableArgs: "triage_id user_email evidence_reasoning"},
	{Tool: "triage_restore_version", variableArgs: "triage_id user_email version_no"},
	{Tool: "triage_list_versions", variableArgs: "triage_id", captures: paths{"restored": "versions.2"}},
	{Tool: "triage_get_version", variableArgs: "triage_id version_no"},
	{Tool: "triage_accept", variableArgs: "triage_id user_email"},
	{Tool: "triage_update_status", variableArgs: "triage_id user_email status"},
	{Tool: "triage_dismiss", variableArgs: "triage_id user_email"},
}

// ReadVariants calls the read tools with typical arguments. It must run after EveryTool, and the
// project needs a fix that the server has drafted.
var ReadVariants = []Step{
	{Tool: "search_traces", Variant: "no query"},
	{Tool: "search_traces", Variant: "100 results", variableArgs: "query", fixedArgs: client.Params{"limit": 100}},
	{Tool: "search_traces", Variant: "phrase", fixedArgs: client.Params{"query": "timed out", "match": "phrase"}},
	{Tool: "search_traces", Variant: "semantic", fixedArgs: client.Params{"query": "a request that took too long", "mode": "semantic"}},
	{Tool: "search_traces", Variant: "filters", fixedArgs: client.Params{"has_error": true, "min_duration": 1, "sort": "cost"}},
	{Tool: "search_traces", Variant: "where", fixedArgs: client.Params{"where": []client.Params{{"field": "latency_ms", "operator": ">", "value": 100}}}},
	{Tool: "get_trace_context", Variant: "errors", variableArgs: "trace_id", fixedArgs: client.Params{"errors_only": true}},
	{Tool: "get_trace_context", Variant: "newest", fixedArgs: client.Params{"created_after": "2020-01-01"}},
	analyticsView("cost"), analyticsView("errors"), analyticsView("time"), analyticsView("latency"), analyticsView("tools"), analyticsView("models"), analyticsView("detections"), analyticsView("workflows"), analyticsView("timeseries"),
	{Tool: "aggregate", Variant: "spans", fixedArgs: client.Params{"rows": "spans", "group_by": []string{"day", "model"}, "measures": []string{"p95(latency_ms)"}}},
	{Tool: "list_incidents", Variant: "window", variableArgs: "from to"},
	{Tool: "list_detections", Variant: "all"},
	{Tool: "get_detection_trend", Variant: "hourly", fixedArgs: client.Params{"detection_name": "execution_failed", "period": "30d", "granularity": "hour"}},
	ListDrafts,
	{Tool: "triage_get", Variant: "drafted", variableArgs: "triage_id"},
	{Tool: "triage_get_investigation", Variant: "drafted", variableArgs: "thread_id"},
	{Tool: "triage_list_steps", Variant: "drafted", variableArgs: "triage_id"},
}

// WideQueries returns calls of the query tools that read every trace or span, or make a group of
// each. The project needs the conversation sessionID, and the attribute key on its spans.
func WideQueries(sessionID, key string) []Step {
	attribute := "attributes." + key
	slow := client.Params{"where": client.Params{"field": "trace_latency_ms", "operator": ">", "value": 500}}
	slowSpans := client.Params{"where": client.Params{"field": "latency_ms", "operator": ">", "value": 500}}
	hasText := client.Params{"field": "input", "operator": "contains", "value": "no span says this"}
	return []Step{
		{Tool: "aggregate", Variant: "a group for each trace", fixedArgs: client.Params{"group_by": []string{"trace_id"}, "measures": []string{"sum(trace_latency_ms)"}}},
		{Tool: "aggregate", Variant: "by an attribute", fixedArgs: client.Params{
			"rows": "spans", "group_by": []string{attribute}, "measures": []string{"p95(latency_ms)", "distinct(user_id)"},
		}},
		{Tool: "aggregate", Variant: "where on text", fixedArgs: client.Params{"rows": "spans", "where": hasText}},
		{Tool: "list_fields", Variant: "one attribute", fixedArgs: client.Params{"field": attribute}, captures: paths{"listed": "fields.0.top_values.0"}},
		{Tool: "explain_difference", Variant: "a measure", fixedArgs: client.Params{"selection": slow, "measure": "error_rate"}},
		{Tool: "explain_difference", Variant: "spans", fixedArgs: client.Params{"rows": "spans", "selection": slowSpans}},
		{Tool: "get_conversation", Variant: "many turns", fixedArgs: client.Params{"session_id": sessionID}, captures: paths{"turn": "turns.0"}},
	}
}

// ListDrafts lists the drafted fixes. It fails with ErrMissingValue until the server has drafted one.
var ListDrafts = Step{
	Tool: "triage_list", Variant: "drafts", fixedArgs: client.Params{"status": "draft"},
	captures: paths{"triage_id": "triage_cards.0.triage_id", "thread_id": "triage_cards.0.thread_id"},
}

func analyticsView(name string) Step {
	return Step{Tool: "get_project_analytics", Variant: name, variableArgs: "from to", fixedArgs: client.Params{"view": name}}
}
