//go:build browser

package browser_test

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
)

// A run is a trace with one span, for logRun.
type run struct {
	workflow, session, input, output string
	// age is how long ago it started.
	age    time.Duration
	failed bool
	// attributes are those of its span, which is a model call.
	attributes client.Params
}

// logRuns stores some copies of a run, and returns the id of the last.
func logRuns(t *testing.T, p client.Project, count int, r run) (id string) {
	t.Helper()
	start := time.Now().Add(-r.age - time.Minute)
	span := client.Params{"name": "chat", "kind": "LLM", "start_time": start, "end_time": start.Add(time.Second), "attributes": r.attributes}
	if r.failed {
		span["status_code"], span["status_message"] = "ERROR", "TimeoutError: no answer"
	}
	for range count {
		id = call(t, p.Key, "log_trace", client.Params{
			"workflow_name": r.workflow, "session_id": r.session, "input": r.input, "output": r.output, "spans": []any{span},
		}).Get("trace_id").Str
	}
	return id
}

// usage returns the attributes of a call to a model, which costs some dollars.
func usage(model string, dollars float64) client.Params {
	return client.Params{"model": model, "llm.token_count.prompt": 10, "llm.cost.total": dollars}
}

// newFix returns the id of a draft, and the path of its page.
func newFix(t *testing.T, p client.Project, title, severity string) (id, path string) {
	t.Helper()
	id = call(t, p.Key, "triage_create", client.Params{
		"title": title, "severity": severity, "root_cause": "The pool is too small.", "user_email": email,
	}).Get("id").Str
	return id, base(p) + "/fixes/" + id
}

// administer makes a request of the admin API, such as "GET /admin/orgs".
func administer(t *testing.T, route, body string) gjson.Result {
	t.Helper()
	reply, err := dial(t, adminToken).Do(route, []byte(body), "Content-Type: application/json")
	must(t, err)
	return gjson.Parse(string(reply))
}

const day = 24 * time.Hour
