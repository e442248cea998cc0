//go:build browser

package browser_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/protocol/wire"
)

// injectedElements lists what only injected markup could have put on a page, whether or not
// the content security policy would then have stopped it.
const injectedElements = `[...document.querySelectorAll("body script, img:not(.brand img), [onerror], [injected], a[href^='javascript' i]")]
	.map(element => element.outerHTML).concat(window.ran ? ["a script that ran"] : [])`

func TestMarkupInEveryFieldRunsNothingAndLoadsNothing(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a page loaded %s", r.URL) }))
	defer elsewhere.Close()
	markup := `'" injected></title></textarea></pre><script>ran=1</script><img src=` + elsewhere.URL + ` onerror=ran=1> ![i](` + elsewhere.URL + `) [a](javascript:ran=1)`
	project := newProject(t, markup)
	trace := storeEverywhere(t, project, markup)
	root := base(project)
	b := signedIn(t, adminToken, root+"/settings")
	b.load(200, press("#keys [name=name]", markup+"\r"))
	b.load(200, click(".account [href*='/o/']"))
	b.load(200, press("#service-accounts [name=name]", markup+"\r"))
	b.checkNoInjection("the organization", markup)
	b.load(400, visit(root+"/traces?"+url.Values{"query": {markup}, "model": {markup}, "sort": {markup}}.Encode()))
	b.checkNoInjection("a refused search", markup)

	// Every page that these lead to is opened, with each span chosen in turn.
	queue := []string{
		"/console/projects", "/console/runtime", root + "/", root + "/traces?query=" + url.QueryEscape(markup),
		root + "/explore?group_by=day&group_by=workflow_name", root + "/compare?trace=" + trace + "&trace=" + trace,
	}
	for n := 0; n < len(queue); n++ {
		b.load(200, visit(queue[n]))
		b.checkNoInjection(queue[n], markup)
		for _, link := range read(b, chromedp.Evaluate[[]string](`[...document.links].map(a => a.pathname + a.search)`)) {
			path, _, _ := strings.Cut(link, "?")
			isAlike := func(other string) bool {
				return strings.HasPrefix(other+"?", path+"?") && !strings.Contains(link, "?span=") || other == link
			}
			if strings.HasPrefix(link, root) && !slices.ContainsFunc(queue, isAlike) && !strings.HasSuffix(path, ".csv") && (!strings.Contains(link, "/traces/") || strings.Contains(link, trace)) {
				queue = append(queue, link)
			}
		}
	}
	for _, kind := range []string{"?span=", "/detections/", "/incidents/", "/fixes/", "/settings", "/conversation?", "/users", "/explain"} {
		if !slices.ContainsFunc(queue, func(path string) bool { return strings.Contains(path, kind) }) {
			t.Errorf("no page like %s was reached", kind)
		}
	}
	b.load(200, visit(root+"/traces/"+trace))
	b.load(200, click(".waterfall .LLM"))
	for _, place := range []css{"h1", ".waterfall", ".chat", "pre.notice", "#span .facts", "[aria-label=Spans] .stack"} {
		b.shows(place, markup)
	}
}

func (b *tab) checkNoInjection(page, markup string) {
	b.t.Helper()
	if found := read(b, chromedp.Evaluate[[]string](injectedElements)); len(found) > 0 {
		b.t.Errorf("%s holds %q", page, found)
	}
	b.shows("body", markup)
}

// storeEverywhere stores the text in every field of a detection, of enough traces for a draft, of
// an evaluation and of a fix. It returns one of the traces.
func storeEverywhere(t *testing.T, project client.Project, text string) (trace string) {
	t.Helper()
	fill := func(arguments client.Params, names ...string) client.Params {
		for _, name := range names {
			arguments[name] = text
		}
		return arguments
	}
	only := func(names ...string) client.Params { return fill(client.Params{}, names...) }
	group := call(t, project.Key, "create_detection_group", only("name")).Get("id").Str
	rule := client.Params{"group_id": group, "type": "regex", "config": client.Params{"output_pattern": "<script>ran=1</script>"}}
	call(t, project.Key, "create_detection", fill(rule, "display_name", "description"))

	const message = "llm.input_messages.0.message."
	span := func(kind string, age time.Duration, attributes ...string) client.Params {
		return fill(client.Params{
			"kind": kind, "status_code": "ERROR", "start_time": wire.Now().Add(-age), "events": []any{fill(client.Params{"attributes": only(text)}, "name")},
			"attributes": only(append(attributes, text, "input", "output", "code.filepath", "code.function", "user.id", "service.version", "deployment.environment")...),
		}, "name", "status_message")
	}
	for range 3 {
		spans := []any{
			span("TOOL", 2*time.Minute, "tool.name"),
			span("LLM", time.Minute, "model", message+"role", message+"content", message+"tool_calls.0.tool_call.function.name", message+"tool_calls.0.tool_call.function.arguments"),
		}
		logged := client.Params{"spans": spans, "tags": []string{text}, "metadata": only(text)}
		trace = call(t, project.Key, "log_trace", fill(logged, "workflow_name", "agent_name", "input", "output", "framework", "session_id")).Get("trace_id").Str
	}
	call(t, project.Key, "log_evaluation", fill(client.Params{
		"trace_id": trace, "response": only("value", "explanation", "author"), "run": fill(client.Params{"status": "failed"}, "judge", "error_message"),
	}, "question"))

	awaitDraft(t, project.Key, "*")
	written := client.Params{"user_email": email, "linked_trace_ids": []string{trace}}
	call(t, project.Key, "triage_create", fill(written, "title", "root_cause", "evidence_reasoning", "recommended_action_md", "resolution_note", "workflow_name"))
	return trace
}
