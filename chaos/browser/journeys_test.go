//go:build browser

package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/callboard/callboard/chaos/client"
)

func demoKey(t *testing.T) string {
	t.Helper()
	key, err := os.ReadFile(filepath.Join(server.Data(), "first-key"))
	must(t, err)
	return strings.TrimSpace(string(key))
}

func TestFromSigningInToAnAcceptedAndEditedFix(t *testing.T) {
	key, b := demoKey(t), newTab(t)
	fix := awaitDraft(t, key, "*charge_card*")
	b.load(200, visit("/"))
	b.load(401, signInWith("not a key"))
	b.shows("[role=alert]", "neither the admin token nor a key with full access")
	b.load(200, signInWith(key))
	b.shows("main", "Error rate", "Fixes that need attention", "checkout")
	if cookies := read(b, chromedp.Evaluate[string]("document.cookie")); cookies != "" {
		t.Errorf("scripts can read the cookies %s", cookies)
	}

	b.load(200, click(".tabs [href$=traces]"))
	b.load(200, chromedp.KeyEvent("/TimeoutError\r"))
	b.shows("tbody tr", "checkout", "payment gateway timed out")
	b.load(200, click("tbody a"))
	b.shows("#span", "charge_card", "TimeoutError", "gateway.py:87")
	b.load(200, click(".waterfall .LLM"))
	b.shows(".chat", "system", "user", "assistant")

	b.load(200, click(".heading [href*=fixes]"))
	b.load(200, press("#status [name=user_email]", email), click("[value=accept]"))
	b.shows(".tag.status", "open")
	read(b, click(".heading .button"))
	b.await("location.hash === '#edit'")
	b.load(200, press("[name=root_cause]", "**Confirmed** by the gateway team. "), click("[value=edit]"))
	b.shows(".prose strong", "Confirmed")
	b.shows("main", "Version 2 by "+email, email+" accepted it", email+" edited: root cause")
	if got := call(t, key, "triage_get", client.Params{"triage_id": fix}).Get("[status,accepted_by,version_no]").Raw; got != `["open","`+email+`",2]` {
		t.Errorf("an agent reads the fix as %s", got)
	}

	b.load(200, click("[value=archived]"))
	b.shows(".tag.status", "dismissed")
	b.load(200, click(".account button"))
	b.shows("form.login", "Sign in")
}

func TestAKeyMadeInSettingsWorksUntilItIsDeleted(t *testing.T) {
	project := newProject(t, "keys")
	admin := signedIn(t, adminToken, base(project)+"/settings")
	admin.load(200, press("#keys [name=name]", "laptop\r"))
	key := admin.text("#secret")
	admin.shows(".two", origin()+"/mcp", "Bearer "+key)
	if got := call(t, key, "whoami", nil).Get("project_id").Str; got != project.ID {
		t.Errorf("the key belongs to project %s, not %s", got, project.ID)
	}
	holder := signedIn(t, key, "/")
	holder.shows(".crumb", "keys")

	admin.load(200, visit(base(project)+"/settings"))
	if strings.Contains(admin.text("main"), key) {
		t.Error("the key is shown again")
	}
	read(admin, chromedp.Evaluate[bool]("window.confirm = () => true; true"))
	admin.load(200, chromedp.Click(chromedp.Search(`//tr[td="laptop"]//button`)))
	holder.load(200, chromedp.Reload())
	holder.shows("body", "Key or admin token")
}

func TestAProjectKeyReachesNoOtherProjectAndNoAdminPage(t *testing.T) {
	own, other := newProject(t, "own"), newProject(t, "other")
	trace := call(t, other.Key, "log_trace", client.Params{"workflow_name": "confidential"}).Get("trace_id").Str
	b := signedIn(t, own.Key, "/")
	for path, status := range map[string]int{
		base(other) + "/": 404, base(other) + "/traces": 404, base(other) + "/traces/" + trace: 404, base(other) + "/settings": 404,
		base(own) + "/traces/" + trace: 404, base(own) + "/traces": 200, base(own) + "/settings": 200,
		"/console/projects": 200, "/console/audit": 403, "/console/runtime": 403, "/admin/keys": 401,
	} {
		b.load(status, visit(path))
		if page := b.text("body"); strings.Contains(page, "confidential") || strings.Contains(page, "Create a key") {
			t.Errorf("%s shows too much: %s", path, page)
		}
	}
}
