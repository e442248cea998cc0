package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestOnlyTheAdminTokenAndFullKeysSignIn(t *testing.T) {
	v := start(t)
	project := v.server.NewProject()
	for name, secret := range map[string]string{
		"nothing": "", "a wrong token": servertest.AdminToken + "x", "half a key": project.Key[:len(project.Key)/2],
		"an ingest key": project.NewKey("ingest").Key, "a service account, which only reads": project.NewAccount("traces:read").Key,
	} {
		refused := v.post("/console/login", url.Values{"secret": {secret}})
		equal(t, "the status for "+name, refused.Status, http.StatusUnauthorized)
		equal(t, "the cookie for "+name, refused.Header.Get("Set-Cookie"), "")
	}
	equal(t, "the root's redirect", v.get("/").Header.Get("Location"), "/console/")
	equal(t, "a stranger's sign-in", v.signedIn(), false)
	equal(t, "the administrator's sign-in", v.signedInAs(servertest.AdminToken).signedIn(), true)
	equal(t, "the home of a key pasted with spaces", v.signedInAs(" "+project.Key+"\n").get("/console/").Header.Get("Location"), base(project)+"/")
}

func TestTheCookieIsHiddenFromScriptsAndOtherSites(t *testing.T) {
	for publicURL, secure := range map[string]bool{"": false, "https://callboard.example.com": true} {
		pass := start(t, "--public-url="+publicURL).signIn(servertest.AdminToken)
		equal(t, "HttpOnly", pass.HttpOnly, true)
		equal(t, "SameSite", pass.SameSite, http.SameSiteLaxMode)
		equal(t, "Secure", pass.Secure, secure)
		equal(t, "the path", pass.Path, "/console")
	}
}

func TestASignInLastsUntilItsKeyOrItsOwnerEndsIt(t *testing.T) {
	v := start(t)
	project := v.server.NewProject()
	kept, deleted, left := v.signedInAs(project.NewKey("full").Key), v.signedInAs(project.Key), v.signedInAs(servertest.AdminToken)
	v.server.Restart()
	equal(t, "the sign-ins after a restart", kept.signedIn() && deleted.signedIn() && left.signedIn(), true)

	v.server.Admin(http.MethodDelete, "/admin/keys/"+project.KeyID, nil)
	left.post("/console/logout", nil)
	equal(t, "the deleted key's sign-in", deleted.signedIn(), false)
	equal(t, "a copy of the cookie that signed out", left.signedIn(), false)
	equal(t, "the other key's sign-in", kept.signedIn(), true)

	kept.cookie = strings.Replace(kept.cookie, "=", "=AAAA", 1)
	equal(t, "an altered cookie's sign-in", kept.signedIn(), false)
}

func TestSigningInLeadsOnlyToTheConsole(t *testing.T) {
	v := start(t)
	const wanted = "/console/runtime?a=b+c"
	equal(t, "the way to sign in", v.get(wanted).Header.Get("Location"), "/console/login?next="+url.QueryEscape(wanted))
	for next, want := range map[string]string{
		wanted: wanted, "": "/console/", "/admin/keys": "/console/", "/console/../admin/keys": "/console/", "/console/%2e%2e//other.test": "/console/",
		"//other.test": "/console/", `/\other.test`: "/console/", "https://other.test/console/x": "/console/x", "javascript:/console/": "/console/",
		"/console/\r\nSet-Cookie: a=b": "/console/",
	} {
		response := v.post("/console/login", url.Values{"secret": {servertest.AdminToken}, "next": {next}})
		equal(t, "the redirect for "+next, response.Header.Get("Location"), want)
	}
}

func TestAnotherSiteCannotWrite(t *testing.T) {
	const public = "https://callboard.example.com"
	admin := start(t, "--public-url", public).signedInAs(servertest.AdminToken)
	project := admin.server.NewProject()
	members := "/console/o/" + project.OrgID
	form := url.Values{"form": {"member"}, "email": {email}, "secret": {servertest.AdminToken}}
	for _, header := range [][]string{{"Origin", "https://other.test"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		for _, path := range []string{members, "/console/login", "/console/logout"} {
			admin.expectPage(admin.post(path, form, header...), http.StatusForbidden)
		}
	}
	count := func() any { return admin.server.Admin(http.MethodGet, "/admin/members", nil)["total"] }
	equal(t, "the members after other sites' writes", count(), 0.0)
	admin.expectPage(admin.post(members, form, "Origin", public), http.StatusSeeOther)
	equal(t, "the members after a write through the proxy", count(), 1.0)
}
