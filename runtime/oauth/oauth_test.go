package oauth_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/runtime/oauth"
	"github.com/callboard/callboard/runtime/server/servertest"
)

const verifier = "a-code-verifier-that-has-more-than-forty-three-characters"

// A flow is one client's way through authorization, whose requests a test may alter.
type flow struct {
	t       *testing.T
	server  *servertest.Server
	project *servertest.Project
	client  client.OAuthClient
	cookie  string
	// query, consent and exchange are the parameters of the three requests, in order.
	query, consent, exchange url.Values
}

func newFlow(t *testing.T, s *servertest.Server) *flow {
	t.Helper()
	s.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	f := &flow{t: t, server: s, project: s.NewProject().NewMember("dana@example.com", "editor")}
	registered := s.Do(http.MethodPost, "/oauth/register", strings.NewReader(`{"client_name":"Test","redirect_uris":["https://app.example.com/done"]}`))
	f.client.ID, f.cookie = gjson.GetBytes(registered.Body, "client_id").Str, f.signIn()
	f.query = url.Values{
		"response_type": {"code"}, "client_id": {f.client.ID}, "redirect_uri": {"https://app.example.com/done"}, "state": {"s 1"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"}, "resource": {s.URL() + "/mcp"},
	}
	f.consent = url.Values{"project_id": {f.project.ID}, "access": {"full"}, "decision": {"allow"}}
	f.exchange = url.Values{
		"grant_type": {"authorization_code"}, "client_id": {f.client.ID}, "redirect_uri": f.query["redirect_uri"], "code_verifier": {verifier}, "resource": f.query["resource"],
	}
	return f
}

func (f *flow) signIn() string {
	cookie, err := client.Endpoint{Addr: f.server.Addr().String(), Key: f.project.Key}.SignInToConsole()
	if err != nil {
		f.t.Fatal(err)
	}
	return string(cookie)
}

func (f *flow) post(path string, form url.Values) servertest.Response {
	return f.server.Do(http.MethodPost, path, strings.NewReader(form.Encode()), "Cookie", f.cookie, "Content-Type", "application/x-www-form-urlencoded")
}

var csrfField = regexp.MustCompile(`name="csrf_token" value="([^"]+)"`)

// csrfToken opens the consent page, and returns its form's token, or "" if it has no form.
func (f *flow) csrfToken() string {
	found := csrfField.FindSubmatch(f.server.Do(http.MethodGet, oauth.AuthorizePath+"?"+f.query.Encode(), nil, "Cookie", f.cookie).Body)
	if found == nil {
		return ""
	}
	return html.UnescapeString(string(found[1]))
}

// run takes the flow as far as it goes. It returns the tokens, or else the status or the OAuth error that stopped it.
func (f *flow) run() (tokens gjson.Result, stopped string) {
	if !f.consent.Has("csrf_token") {
		f.consent.Set("csrf_token", f.csrfToken())
	}
	answer := f.post(oauth.AuthorizePath+"?"+f.query.Encode(), f.consent)
	back, _ := url.Parse(answer.Header.Get("Location"))
	if answer.Status != http.StatusSeeOther {
		return tokens, fmt.Sprint("consent ", answer.Status)
	}
	if back.Query().Get("state") != "s 1" || back.Query().Get("iss") != f.server.URL() {
		f.t.Errorf("%s lacks the state or the issuer", back)
	}
	if failure := back.Query().Get("error"); failure != "" {
		return tokens, "consent " + failure
	}
	f.exchange.Set("code", back.Query().Get("code"))
	return f.redeem(f.exchange)
}

func (f *flow) redeem(form url.Values) (tokens gjson.Result, stopped string) {
	tokens = gjson.ParseBytes(f.post("/oauth/token", form).Body)
	return tokens, tokens.Get("error").Str
}

func (f *flow) refresh(tokens gjson.Result) (gjson.Result, string) {
	return f.redeem(url.Values{"grant_type": {"refresh_token"}, "client_id": {f.client.ID}, "refresh_token": {tokens.Get("refresh_token").Str}})
}

func (f *flow) works(tokens gjson.Result) bool {
	return f.project.WithKey(tokens.Get("access_token").Str).PostCall("whoami", nil).Status == http.StatusOK
}

func TestTheUsualMistakesGetNoToken(t *testing.T) {
	s := servertest.Start(t)
	redirectingTo := func(uri string) func(*flow) { return func(f *flow) { f.query.Set("redirect_uri", uri) } }
	for _, c := range []struct {
		name    string
		mistake func(*flow)
		want    string
	}{
		{"none", func(*flow) {}, ""},
		{"a longer redirect URI", redirectingTo("https://app.example.com/done/"), "consent 400"},
		{"a redirect URI with a query", redirectingTo("https://app.example.com/done?to=x"), "consent 400"},
		{"a redirect URI in another case", redirectingTo("https://APP.example.com/done"), "consent 400"},
		{"a redirect URI with a port", redirectingTo("https://app.example.com:8443/done"), "consent 400"},
		{"a redirect URI with a user", redirectingTo("https://app.example.com@other.test/done"), "consent 400"},
		{"two redirect URIs", func(f *flow) { f.query.Add("redirect_uri", "https://other.test/") }, "consent 400"},
		{"another redirect URI for the token", func(f *flow) { f.exchange.Set("redirect_uri", "https://app.example.com/other") }, "invalid_grant"},
		{"no challenge", func(f *flow) { f.query.Del("code_challenge") }, "consent invalid_request"},
		{"a plain challenge", func(f *flow) { f.query.Set("code_challenge_method", "plain") }, "consent invalid_request"},
		{"the implicit flow", func(f *flow) { f.query.Set("response_type", "token") }, "consent unsupported_response_type"},
		{"no verifier", func(f *flow) { f.exchange.Del("code_verifier") }, "invalid_grant"},
		{"a wrong verifier", func(f *flow) { f.exchange.Set("code_verifier", verifier+"x") }, "invalid_grant"},
		{"the challenge as the verifier", func(f *flow) { f.exchange["code_verifier"] = f.query["code_challenge"] }, "invalid_grant"},
		{"another client's code", func(f *flow) { f.exchange.Set("client_id", "cbc_other") }, "invalid_grant"},
		{"consent for another resource", func(f *flow) { f.query.Set("resource", "https://other.test/mcp") }, "consent invalid_target"},
		{"a token for another resource", func(f *flow) { f.exchange.Set("resource", "https://other.test/mcp") }, "invalid_target"},
		{"no CSRF token", func(f *flow) { f.consent.Set("csrf_token", "") }, "consent 403"},
		{"another sign-in's CSRF token", func(f *flow) { f.consent.Set("csrf_token", f.csrfToken()); f.cookie = f.signIn() }, "consent 403"},
		{"another request's CSRF token", func(f *flow) { f.consent.Set("csrf_token", f.csrfToken()); f.query.Set("scope", "mcp:write") }, "consent 403"},
		{"no sign-in", func(f *flow) { f.cookie = "" }, "consent 401"},
		{"another organization's project", func(f *flow) { f.consent.Set("project_id", s.NewProject().ID) }, "consent 404"},
		{"a refusal", func(f *flow) { f.consent.Set("decision", "deny") }, "consent access_denied"},
	} {
		f := newFlow(t, s)
		c.mistake(f)
		if tokens, stopped := f.run(); stopped != c.want || f.works(tokens) != (c.want == "") {
			t.Errorf("%s: stopped by %q, want %q; the reply was %s", c.name, stopped, c.want, tokens)
		}
	}
}

func TestReusingACodeOrARefreshTokenRevokesTheGrant(t *testing.T) {
	s := servertest.Start(t)
	for _, reused := range []string{"code", "refresh token"} {
		f := newFlow(t, s)
		first, _ := f.run()
		second, _ := f.refresh(first)
		if !f.works(first) || !f.works(second) {
			t.Fatalf("a refresh left %s or %s without access", first, second)
		}
		var stopped string
		if reused == "code" {
			_, stopped = f.redeem(f.exchange)
		} else {
			_, stopped = f.refresh(first)
		}
		if _, later := f.refresh(second); stopped != "invalid_grant" || later != "invalid_grant" || f.works(first) || f.works(second) {
			t.Errorf("a reused %s got %q, and the next refresh %q, or a token still works", reused, stopped, later)
		}
	}
}

func TestATokenIsOnlyForMCP(t *testing.T) {
	f := newFlow(t, servertest.Start(t))
	tokens, _ := f.run()
	holder := f.project.WithKey(tokens.Get("access_token").Str)
	for _, path := range []string{"/v1/traces", "/admin/grants"} {
		if response := holder.Do(http.MethodPost, path, strings.NewReader("{}"), "Content-Type", "application/json"); response.Status/100 != 4 {
			t.Errorf("%s answered %d", path, response.Status)
		}
	}
	if f.project.WithKey(tokens.Get("refresh_token").Str).PostCall("whoami", nil).Status != http.StatusUnauthorized {
		t.Error("the refresh token was taken as an access token")
	}
}

func TestAClientMayBeNamedByItsMetadataDocument(t *testing.T) {
	document := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"client_id":"http://%s/client.json","redirect_uris":["https://app.example.com/done"]}`, r.Host)
	}))
	defer document.Close()
	listed, unlisted := servertest.Start(t, "--allow-outbound=127.0.0.1"), servertest.Start(t)
	for _, c := range []struct {
		server     *servertest.Server
		path, want string
	}{{listed, "/client.json", ""}, {listed, "/another.json", "consent 400"}, {unlisted, "/client.json", "consent 400"}} {
		f := newFlow(t, c.server)
		f.query.Set("client_id", document.URL+c.path)
		f.exchange.Set("client_id", document.URL+c.path)
		if _, stopped := f.run(); stopped != c.want {
			t.Errorf("%s: stopped by %q, want %q", c.path, stopped, c.want)
		}
	}
}
