package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/callboard/callboard/runtime/server/servertest"
)

type object = servertest.Object

const email = "dana@example.com"

// browser asks for pages with one sign-in's cookie, and follows no redirect.
type browser struct {
	t      *testing.T
	server *servertest.Server
	cookie string
}

func start(t *testing.T, flags ...string) browser {
	t.Helper()
	s := servertest.Start(t, append([]string{"--tools", "all"}, flags...)...)
	s.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return browser{t: t, server: s}
}

func (v browser) get(path string) servertest.Response {
	v.t.Helper()
	return v.server.Do(http.MethodGet, path, nil, "Cookie", v.cookie)
}

func (v browser) post(path string, form url.Values, headers ...string) servertest.Response {
	v.t.Helper()
	headers = append(headers, "Cookie", v.cookie, "Content-Type", "application/x-www-form-urlencoded")
	return v.server.Do(http.MethodPost, path, strings.NewReader(form.Encode()), headers...)
}

func (v browser) signIn(secret string) *http.Cookie {
	v.t.Helper()
	cookie, err := http.ParseSetCookie(v.post("/console/login", url.Values{"secret": {secret}}).Header.Get("Set-Cookie"))
	if err != nil {
		v.t.Fatalf("signing in: %v", err)
	}
	return cookie
}

func (v browser) signedInAs(secret string) browser {
	v.t.Helper()
	pass := v.signIn(secret)
	v.cookie = pass.Name + "=" + pass.Value
	return v
}

func (v browser) signedIn() bool {
	v.t.Helper()
	return !strings.HasPrefix(v.get("/console/").Header.Get("Location"), "/console/login")
}

// expectPage fails unless the response has the status and holds each text.
func (v browser) expectPage(response servertest.Response, status int, texts ...string) {
	v.t.Helper()
	if response.Status != status {
		v.t.Fatalf("HTTP %d, want %d: %s", response.Status, status, response.Body)
	}
	for _, text := range texts {
		if !strings.Contains(string(response.Body), text) {
			v.t.Fatalf("the page lacks %q: %s", text, response.Body)
		}
	}
}

func base(project *servertest.Project) string { return "/console/p/" + project.ID }

// newFix returns the id of a fix on a trace of its own.
func newFix(t *testing.T, project *servertest.Project) string {
	t.Helper()
	trace := project.Call("log_trace", object{"workflow_name": "billing"}).Get("trace_id").Str
	fix := project.Call("triage_create", object{
		"title": "Refunds time out", "root_cause": "The pool is too small.", "recommended_action_md": "Grow it.",
		"severity": "high", "category": "tool", "linked_trace_ids": []string{trace}, "user_email": email,
	})
	if !fix.Get("id").Exists() {
		t.Fatal(fix.Raw)
	}
	return fix.Get("id").Str
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
