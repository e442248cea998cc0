//go:build browser

package browser_test

import (
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/chaos/client"
)

func TestAcceptKeepsAnUnsavedEditAndSoDoesAnEndedSignIn(t *testing.T) {
	p := newProject(t, "edits")
	id, path := newFix(t, p, "Refunds time out", "high")
	b := signedIn(t, p.Key, path)
	b.fill("[name=root_cause]", "It leaks.")
	b.fill("[name=assignee]", "me")
	b.fill("[name=user_email]", email)
	b.load(200, click("[value=accept]"))
	equal(t, "the fix", call(t, p.Key, "triage_get", client.Params{"triage_id": id}).Get("[status,root_cause,assignee]").Raw, `["open","It leaks.","`+email+`"]`)

	b.fill("[name=resolution_note]", "Closed the connections.")
	b.fill("[name=pr_url]", "http://example.com/1")
	b.load(400, click("[value=resolved]"))
	b.shows("[role=alert]", "Pull request must be an https address")
	b.holds("[name=resolution_note]", "Closed the connections.")

	b.fill("[name=pr_url]", "https://example.com/1")
	b.eval("fetch('/console/logout', {method: 'POST'}).then(() => window.signedOut = true)")
	b.await("window.signedOut === true")
	b.load(401, click("[value=resolved]"))
	b.load(200, press("[name=sign_in_with]", p.Key+"\r"))
	b.shows("main", "resolved", "https://example.com/1")
	b.holds("[name=resolution_note]", "Closed the connections.")

	b.load(200, click("[value=reopen]"))
	b.shows(".tag.status", "open")
	b.shows("#history", "assigned it to "+email, "resolved it", "reopened it")
}

func TestAStaleFormOverwritesNoTextNoteOrStatus(t *testing.T) {
	p := newProject(t, "conflicts")
	id, path := newFix(t, p, "Refunds time out", "high")
	b := signedIn(t, p.Key, path)
	colleague := func(tool, name, value string) {
		call(t, p.Key, tool, client.Params{"triage_id": id, "user_email": "eli@example.com", name: value})
	}
	stored := func(path string) string {
		return call(t, p.Key, "triage_get", client.Params{"triage_id": id}).Get(path).Str
	}
	for _, name := range []string{"root_cause", "resolution_note", "title"} {
		field := css("[name=" + name + "]")
		colleague("triage_update", name, "Theirs")
		colleague("triage_update", "evidence_reasoning", "Left alone "+name)
		b.fill(field, "Mine")
		b.fill("[name=user_email]", email)
		b.load(409, click("[value=save]"))
		b.holds(field, "Mine")
		b.shows(".theirs", "Theirs")
		equal(t, name+" after the conflict", stored(name), "Theirs")
		b.load(200, click("[value=save]"))
		equal(t, name+" after saving again", stored(name)+", "+stored("evidence_reasoning"), "Mine, Left alone "+name)
	}
	colleague("triage_accept", "", "")
	b.load(409, click("[value=archived]"))
	equal(t, "the status", stored("status"), "open")
}

func TestTheBoardSortsFiltersAndKnowsOfDismissedFixes(t *testing.T) {
	p := newProject(t, "board")
	grave, _ := newFix(t, p, "Grave", "critical")
	slight, _ := newFix(t, p, "Slight", "low")
	b := signedIn(t, p.Key, base(p)+"/fixes")
	titles := func() string { return b.eval("$$('.fix .strong').map(e => e.textContent)") }
	equal(t, "the order", titles(), "Grave,Slight")
	b.fill("[name=severity]", "low")
	b.load(200, click(".search button"))
	equal(t, "the low fixes", titles(), "Slight")
	for _, id := range []string{grave, slight} {
		call(t, p.Key, "triage_dismiss", client.Params{"triage_id": id, "user_email": email})
	}
	b.load(200, visit(base(p)+"/fixes"))
	b.lacks("main", "No fixes yet")
	b.shows(".heading", "Dismissed: 2")

	for _, missing := range []string{"/fixes/" + p.ID, "/detections/" + p.ID, "/incidents/" + p.ID, "/traces/" + strings.Repeat("1", 32), "/conversation?session_id=x"} {
		b.load(404, visit(base(p)+missing))
		b.shows("[role=alert]", "not found")
		b.lacks("[role=alert]", "_")
	}
}

func TestAFixChartsItsFigureLinksItsCausesAndIsMarkedWhenItRegresses(t *testing.T) {
	key := demoKey(t)
	b := signedIn(t, key, "/")
	b.load(200, visit(b.eval("location.pathname")+"fixes/"+awaitDraft(t, key, "*empty retrievals*")))
	b.shows(".chart", "has_empty_retrieval", "Onset")
	equal(t, "the evidence linking to traces", b.eval(`$$('.prose a[href*="/traces/"]').length > 0`), "true")
	b.load(200, click(".causes a"))
	b.shows(".search", "warranty", "help-center-search")
	b.shows("tbody", "help-center-search")

	p := newProject(t, "regressions")
	failure := run{workflow: "refunds", failed: true}
	logRuns(t, p, 3, failure)
	fix := client.Params{"triage_id": awaitDraft(t, p.Key, "*"), "user_email": email}
	call(t, p.Key, "triage_accept", fix)
	fix["status"] = "resolved"
	call(t, p.Key, "triage_update_status", fix)
	failure.age = -2 * time.Minute
	logRuns(t, p, 1, failure)
	for deadline := time.Now().Add(waitTimeout); !call(t, p.Key, "triage_get", fix).Get("regressed").Bool() && time.Now().Before(deadline); {
		<-time.After(50 * time.Millisecond)
	}
	b = signedIn(t, p.Key, base(p)+"/fixes")
	b.shows(".fix", "regressed")
	b.load(200, click(".fix"))
	b.shows(".chart", "Share of traces with the problem", "Resolved")
	b.shows("#history", "the problem came back")
}
