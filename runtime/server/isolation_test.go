package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/runtime/server/servertest"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/catalog"
)

var allScopes = []string{traces, analytics, detecting, incidents}

// What a service account needs for a tool. None has the scope keyOnly.
const (
	open      = ""
	traces    = "traces:read"
	analytics = "analytics:read"
	detecting = "detections:read"
	incidents = "incidents:read"
	keyOnly   = "key"
)

// A probe's $names are filled from a tenant. With another tenant's, the call must be
// not_found, unless it is loose: then it may succeed, with nothing of that tenant.
// The probes that destroy come last.
var probes = []struct {
	tool, needs, arguments string
	loose                  bool
}{
	{"ping", open, `{}`, true},
	{"whoami", open, `{}`, true},
	{"search_traces", traces, `{}`, true},
	{"search_traces", traces, `{"query":"$word"}`, true},
	{"search_traces", traces, `{"query":"$word","mode":"semantic"}`, true},
	{"search_traces", traces, `{"detection_name":"$word"}`, false},
	{"get_trace_context", traces, `{"trace_id":"$trace"}`, false},
	{"get_trace_context", traces, `{"created_after":"$from"}`, true},
	{"get_trace_evaluations", traces, `{"trace_id":"$trace"}`, false},
	{"get_trace_evaluations", traces, `{"trace_id":"$own_trace","evaluation_id":"$evaluation"}`, false},
	{"get_conversation", traces, `{"session_id":"$word"}`, false},
	{"list_fields", traces, `{}`, true},
	{"list_fields", traces, `{"field":"workflow_name"}`, true},
	{"aggregate", analytics + " " + traces, `{"group_by":["workflow_name","trace_id"]}`, true},
	{"explain_difference", analytics + " " + traces, `{"selection":{"where":[{"field":"workflow_name","operator":"=","value":"$word"}]}}`, true},
	{"get_project_analytics", analytics, `{"from":"$from","to":"$to","view":"workflows"}`, true},
	{"get_project_analytics", analytics, `{"from":"$from","to":"$to","view":"detections"}`, true},
	{"list_detections", detecting, `{}`, true},
	{"list_detections", detecting, `{"group_id":"$group"}`, false},
	{"list_detection_groups", detecting, `{}`, true},
	{"get_detection_capabilities", detecting, `{}`, true},
	{"get_detection_trend", detecting, `{"detection_id":"$detection"}`, false},
	{"get_detection_status", detecting, `{"detection_id":"$detection"}`, false},
	{"list_incidents", incidents, `{}`, true},
	{"get_incident", incidents, `{"incident_id":"$incident"}`, false},
	{"list_incident_traces", incidents, `{"incident_id":"$incident"}`, false},
	{"list_incident_spans", incidents, `{"incident_id":"$incident","trace_id":"$trace"}`, false},
	{"list_incident_spans", incidents, `{"incident_id":"$own_incident","trace_id":"$trace"}`, false},
	{"get_incident_span_payload", incidents + " " + traces, `{"incident_id":"$incident","trace_id":"$trace","span_id":"$span"}`, false},
	{"get_incident_span_payload", incidents + " " + traces, `{"incident_id":"$own_incident","trace_id":"$trace","span_id":"$span"}`, false},
	{"compare_traces", keyOnly, `{"trace_id":"$own_trace","other_trace_id":"$trace"}`, false},
	{"compare_traces", keyOnly, `{"trace_id":"$trace","other_trace_id":"$own_trace"}`, false},
	{"preview_detection", keyOnly, `{"type":"regex","config":{"output_pattern":"."}}`, true},
	{"triage_list", keyOnly, `{}`, true},
	{"triage_get", keyOnly, `{"triage_id":"$fix"}`, false},
	{"triage_get_investigation", keyOnly, `{"thread_id":"$thread"}`, false},
	{"triage_list_steps", keyOnly, `{"triage_id":"$fix"}`, false},
	{"triage_list_versions", keyOnly, `{"triage_id":"$fix"}`, false},
	{"triage_get_version", keyOnly, `{"triage_id":"$fix","version_no":1}`, false},
	{"triage_accept", keyOnly, `{"triage_id":"$fix",$by}`, false},
	{"triage_update_status", keyOnly, `{"triage_id":"$fix","status":"resolved",$by}`, false},
	{"triage_update", keyOnly, `{"triage_id":"$fix","root_cause":"edited",$by}`, false},
	{"triage_restore_version", keyOnly, `{"triage_id":"$fix","version_no":1,$by}`, false},
	{"triage_dismiss", keyOnly, `{"triage_id":"$fix",$by}`, false},
	{"triage_create", keyOnly, `{"title":"t","root_cause":"c","linked_trace_ids":["$trace"],$by}`, false},
	{"log_evaluation", keyOnly, `{"trace_id":"$trace","question":"Planted?"}`, false},
	{"log_trace", keyOnly, `{"workflow_name":"planted"}`, true},
	{"log_trace", keyOnly, `{"workflow_name":"planted","trace_id":"$trace","spans":[{"name":"planted","start_time":"$from"}]}`, false},
	{"create_detection_group", keyOnly, `{"name":"planted $serial"}`, true},
	{"create_detection", keyOnly, `{"display_name":"planted","group_id":"$group","type":"pii","config":{}}`, false},
	{"update_detection", keyOnly, `{"detection_id":"$own_detection","group_id":"$group"}`, false},
	{"update_detection", keyOnly, `{"detection_id":"$detection","is_active":false}`, false},
	{"delete_detection", keyOnly, `{"detection_id":"$detection"}`, false},
}

// tenant is a project with one of everything, each with the tenant's word in it.
type tenant struct {
	*servertest.Project
	agent
	facts map[string]string
}

func newTenant(t *testing.T, s *servertest.Server, project *servertest.Project, word string) tenant {
	a := newAgent(t, s, project)
	f := map[string]string{"word": word, "project": project.ID}
	failed := object{"name": word, "start_time": time.Now().Add(-time.Minute), "status_code": "ERROR", "status_message": word + " broke"}
	f["trace"] = a.call("log_trace", object{"workflow_name": word, "session_id": word, "output": word, "spans": []object{failed}}).Get("trace_id").Str
	f["span"] = a.call("get_trace_context", object{"trace_id": f["trace"]}).Get("spans.0.span_id").Str
	f["evaluation"] = a.call("log_evaluation", object{"trace_id": f["trace"], "question": word}).Get("evaluation_id").Str
	f["group"] = a.call("create_detection_group", object{"name": word}).Get("id").Str
	f["detection"] = a.call("create_detection", object{"display_name": word, "group_id": f["group"], "type": "regex", "config": object{"output_pattern": word}}).Get("id").Str
	a.awaitBackfill(f["detection"])
	f["incident"] = a.call("list_incidents", nil).Get("incidents.0.incident_id").Str
	a.call("triage_create", object{"title": word, "root_cause": word, "user_email": email, "linked_trace_ids": []string{f["trace"]}})
	fix := a.call("triage_list", nil).Get("triage_cards.0")
	f["fix"], f["thread"] = fix.Get("triage_id").Str, fix.Get("thread_id").Str
	return tenant{project, a, f}
}

// loadStore writes a probe's arguments for a caller who names the target's things.
func loadStore(arguments string, caller, target tenant) object {
	now := time.Now()
	pairs := []string{"$by", `"user_email":"` + email + `"`, "$from", now.Add(-time.Hour).Format(time.RFC3339), "$to", now.Add(time.Hour).Format(time.RFC3339), "$serial", fmt.Sprint(now.UnixNano())}
	for name, value := range target.facts {
		pairs = append(pairs, "$"+name, value, "$own_"+name, caller.facts[name])
	}
	return gjson.Parse(strings.NewReplacer(pairs...).Replace(arguments)).Value().(object)
}

func (n tenant) state() (replies []string) {
	for _, tool := range []string{"search_traces", "list_detections", "list_detection_groups", "list_incidents", "triage_list"} {
		replies = append(replies, n.call(tool, nil).Raw)
	}
	return append(replies, n.call("get_trace_context", object{"trace_id": n.facts["trace"]}).Raw, n.call("triage_get", object{"triage_id": n.facts["fix"]}).Raw)
}

func TestNothingCrossesBetweenProjects(t *testing.T) {
	s := servertest.Start(t, "--tools", "all", "--calls-per-minute", "100000")
	home := newTenant(t, s, s.NewProject(), "aardvark")
	others := []tenant{newTenant(t, s, s.NewProjectIn(home.OrgID), "bandicoot"), newTenant(t, s, s.NewProject(), "capybara")}
	before := slices.Concat(others[0].state(), others[1].state())

	unprobed := map[string]bool{}
	for _, tool := range catalog.All() {
		if tool.Set != tools.Operations {
			unprobed[tool.Name] = true
		}
	}
	for _, probe := range probes {
		delete(unprobed, probe.tool)
	}
	equal(t, "the tools with no probe", fmt.Sprint(slices.Sorted(maps.Keys(unprobed))), "[]")

	// The key is last, since its own writes use up the tenant's things.
	for _, scopes := range [][]string{{}, {traces}, {analytics}, {detecting}, {incidents}, allScopes, append([]string{keyOnly}, allScopes...)} {
		caller := home.agent
		if !slices.Contains(scopes, keyOnly) {
			caller = newAgent(t, s, home.NewAccount(scopes...))
		}
		listed := caller.tools()
		equal(t, "the offer of the operator's tool", slices.Contains(listed, "delete_traces"), false)
		for _, probe := range probes {
			what := fmt.Sprintf("%s %s with %v", probe.tool, probe.arguments, scopes)
			allowed := !slices.ContainsFunc(strings.Fields(probe.needs), func(scope string) bool { return !slices.Contains(scopes, scope) })
			equal(t, "the offer of "+what, slices.Contains(listed, probe.tool), allowed)
			for _, other := range others {
				arguments := loadStore(probe.arguments, home, other)
				reply, code := caller.try(probe.tool, arguments)
				if allowed && !probe.loose {
					equal(t, "the foreign outcome of "+what, code, "not_found")
				}
				for name, secret := range other.facts {
					if strings.Contains(reply.Raw, secret) && (!strings.Contains(fmt.Sprint(arguments), secret) || strings.Contains(reply.Get("results").Raw, secret)) {
						t.Errorf("%s shows another project's %s: %s", what, name, reply.Raw)
					}
				}
			}
			reply, code := caller.try(probe.tool, loadStore(probe.arguments, home, home))
			equal(t, fmt.Sprintf("the success at home of %s (%s)", what, reply.Raw), code == "", allowed)
		}
	}

	for _, probe := range probes {
		request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q}}`, probe.tool)
		equal(t, "an ingest key's status for "+probe.tool, post(home.NewKey("ingest"), "", request).Status, http.StatusForbidden)
	}
	outsider := home.NewAccount(allScopes...)
	outsider.ID = others[1].ID
	equal(t, "an account's status in another organization", post(outsider, "", initializeRequest).Status, http.StatusForbidden)
	redirected := home.Do(http.MethodPost, "/mcp", strings.NewReader(whoamiRequest), "Mcp-Session-Id", others[0].session.ID(), "x-project-id", others[0].ID)
	equal(t, "a key's status in another project's session", redirected.Status, http.StatusForbidden)

	for n, after := range slices.Concat(others[0].state(), others[1].state()) {
		equal(t, "the other project", after, before[n])
	}
}

func TestTheHostedCatalogHas26ToolsForAKeyAnd16ForAServiceAccount(t *testing.T) {
	s := servertest.Start(t, "--tools", "hosted")
	project := s.NewProject()
	equal(t, "a key's count", len(newAgent(t, s, project).tools()), 26)
	equal(t, "an account's count", len(newAgent(t, s, project.NewAccount(allScopes...)).tools()), 16)
}
