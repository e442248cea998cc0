package cli

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

var csrfField = regexp.MustCompile(`name="csrf_token" value="([^"]+)"`)

// approveClient registers an OAuth client, approves it in the console as the holder of a key, and
// returns its access token. The redirect to the client is read and not followed.
func (u user) approveClient(name, key, project string) string {
	u.Helper()
	jar, _ := cookiejar.New(nil) // It cannot fail without options.
	browser := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	send := func(method, address, mediaType, sent string) (body string, location *url.URL) {
		u.Helper()
		request, err := http.NewRequestWithContext(u.Context(), method, address, strings.NewReader(sent))
		if err != nil {
			u.Fatal(err)
		}
		request.Header.Set("Content-Type", mediaType)
		response, err := browser.Do(request)
		if err != nil {
			u.Fatal(err)
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode >= http.StatusBadRequest {
			u.Fatalf("%s: status %d, %v: %s", response.Request.URL.Path, response.StatusCode, err, text)
		}
		location, _ = response.Location() // Only a redirect has one.
		return string(text), location
	}

	const form = "application/x-www-form-urlencoded"
	base := os.Getenv("CALLBOARD_URL")
	client := oauth2.Config{RedirectURL: base + "/callback", Endpoint: oauth2.Endpoint{
		AuthURL: base + "/console/authorize", TokenURL: base + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams,
	}}
	metadata := `{"client_name": "` + name + `", "redirect_uris": ["` + client.RedirectURL + `"]}`
	registered, _ := send(http.MethodPost, base+"/oauth/register", "application/json", metadata)
	client.ClientID = gjson.Get(registered, "client_id").Str

	send(http.MethodPost, base+"/console/login", form, url.Values{"secret": {key}}.Encode())
	verifier := oauth2.GenerateVerifier()
	consentURL := client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier))
	page, _ := send(http.MethodGet, consentURL, "", "")
	csrf := csrfField.FindStringSubmatch(page)
	if csrf == nil {
		u.Fatalf("this is not the consent page: %s", page)
	}
	_, redirect := send(http.MethodPost, consentURL, form, url.Values{"csrf_token": {csrf[1]}, "decision": {"allow"}, "project_id": {project}, "access": {"full"}}.Encode())
	token, err := client.Exchange(u.Context(), redirect.Query().Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		u.Fatal(err)
	}
	return token.AccessToken
}

func TestMembersListAndRevokeTheirOwnGrantsAndTheOperatorAll(t *testing.T) {
	u := userOfNewServer(t)
	u.expectOutput("grant list", "No client is connected")
	keys, tokens := map[string]string{}, map[string]string{}
	for _, name := range []string{"ann", "bob"} {
		u.expectOutput("member create " + name + "@example.com")
		key := u.json("key create --member " + name + "@example.com")
		keys[name] = key.Get("key").Str
		tokens[name] = u.approveClient("Claude", keys[name], key.Get("project_id").Str)
	}
	u.expectOutput("grant list --project default", "Claude", "ann@example.com", "bob@example.com")
	u.expectFailure("grant delete Claude", "give an id")

	asAnn := " --admin-token " + keys["ann"]
	if listed := u.expectOutput("grant list"+asAnn, "ann@example.com"); strings.Contains(listed, "bob@") {
		t.Errorf("an editor sees another member's grant:\n%s", listed)
	}
	u.expectOutput("call whoami --key "+tokens["ann"], "ann@example.com")
	u.expectOutput("grant delete Claude"+asAnn, "Deleted")
	u.expectFailure("call whoami --key "+tokens["ann"], "does not accept")
	u.expectOutput("call whoami --key "+tokens["bob"], "bob@example.com")
	u.expectOutput("grant delete Claude")
	u.expectFailure("call whoami --key "+tokens["bob"], "does not accept")
}
