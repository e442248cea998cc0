//go:build browser

package browser_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAnOldSettingsPageSendsOnlyWhatWasChanged(t *testing.T) {
	p := newProject(t, "retention")
	administer(t, "PATCH /admin/projects/"+p.ID, `{"retention":"7d"}`)
	b := signedIn(t, adminToken, base(p)+"/settings")
	administer(t, "PATCH /admin/projects/"+p.ID, `{"retention":"90d"}`)
	b.fill(`[name="limits.sessions"]`, "many")
	b.fill("#project [name=name]", "renamed")
	b.load(400, click("#project button"))
	b.holds("#project [name=name]", "renamed")
	b.fill(`[name="limits.sessions"]`, "12")
	b.load(200, click("#project button"))
	equal(t, "the project", administer(t, "GET /admin/projects/"+p.ID, "").Get("[name,retention,limits.sessions]").Raw, `["renamed","90d",12]`)
}

func TestReloadsAndDoubleClicksCreateOneOfEach(t *testing.T) {
	b := signedIn(t, adminToken, "/console/projects")
	b.fill("[name=name]", "twice")
	b.fill("[name=org_id]", "")
	// The script's own guard is passed by, as in a browser that runs none.
	b.eval("fetch('', {method: 'POST', body: new URLSearchParams(new FormData($('main form')))}).then(() => window.sent = true)")
	b.await("window.sent === true")
	b.load(200, click("main form button"))
	for _, collection := range []string{"orgs", "projects"} {
		equal(t, "the new "+collection, len(administer(t, "GET /admin/"+collection+"?limit=1000", "").Get(`items.#(name=="twice")#`).Array()), 1)
	}

	b.shows("main", "import traces.jsonl --url "+origin()+" --key YOUR_PROJECT_KEY", "connect claude-code --url "+origin()+" --key YOUR_PROJECT_KEY")
	b.load(200, press("#keys [name=name]", "laptop\r"))
	b.shows(".two", "--key "+b.text("#secret"))
	b.load(200, chromedp.Reload())
	equal(t, "the keys", b.eval("$$('#keys tbody tr').length"), "1")
	b.load(200, click(".tabs a"))
	b.lacks("main", "callboard import", "callboard connect")
}

func TestMembersAlertsAndDeletionsAreManagedAndAudited(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	p := newProject(t, "team")
	b := signedIn(t, adminToken, base(p)+"/alerts")
	b.load(200, press("[name=url]", receiver.URL+"\r"))
	b.load(200, click("tbody a"))
	b.load(200, click("form:has([value=test]) button"))
	b.shows(".notice", "was delivered")

	b.load(200, click(".account [href*='/o/']"))
	b.load(200, press("#add-member [name=email]", email+"\r"))
	b.shows("#members", email, "editor")
	b.fill("#organization [name=name]", "crew")
	b.load(200, click("#organization button"))
	b.load(200, click(".heading [href*=audit]"))
	b.shows("tbody", email, "crew")

	b.load(200, visit(base(p)+"/settings"))
	b.load(400, press("[name=confirm]", "tea\r"))
	b.load(200, press("[name=confirm]", "team\r"))
	b.load(404, visit(base(p)+"/"))
	b.load(200, visit("/console/projects"))
	b.load(200, chromedp.Click(chromedp.Search(`//a[.="crew"]`)))
	b.load(200, press("[name=confirm]", "crew\r"))
	b.lacks("main", "crew")
}
