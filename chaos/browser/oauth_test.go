//go:build browser

package browser_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/callboard/callboard/chaos/client"
)

func TestTheGoSDKGetsAccessByOAuthUntilItsGrantIsRevoked(t *testing.T) {
	org := postAsOperator(t, "orgs", client.Params{"name": "oauth"}).Get("id").Str
	project := postAsOperator(t, "projects", client.Params{"org_id": org, "name": "oauth"}).Get("id").Str
	member := postAsOperator(t, "members", client.Params{"org_id": org, "email": email}).Get("id").Str
	personalKey := postAsOperator(t, "keys", client.Params{"project_id": project, "member_id": member}).Get("key").Str

	b := newTab(t)
	redirectURI, answers := listenForRedirect(b)
	errAskedAgain := errors.New("the client asked for consent again")
	var tokens expiringTokens
	var consented bool
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Go SDK", RedirectURIs: []string{redirectURI}, GrantTypes: []string{"authorization_code", "refresh_token"},
		}},
		NewTokenSource: tokens.start,
		// The SDK calls this on the goroutine whose request got a 401, which is the test's own.
		AuthorizationCodeFetcher: func(_ context.Context, request *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			if consented {
				return nil, errAskedAgain
			}
			consented = true
			b.load(200, chromedp.Navigate(request.URL))
			b.load(200, signInWith(personalKey))
			b.shows("#consent", "Go SDK", redirectURI, email)
			b.load(200, click("[name=decision][value=allow]"))
			answer := <-answers
			return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
		},
	})
	must(t, err)

	sdk := mcp.NewClient(&mcp.Implementation{Name: "callboard-browser-tests", Version: "1"}, nil)
	session, err := sdk.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: origin() + "/mcp", OAuthHandler: handler}, nil)
	must(t, err)
	defer session.Close()
	whoami := &mcp.CallToolParams{Name: "whoami"}
	checkIdentity := func() {
		t.Helper()
		result, err := session.CallTool(t.Context(), whoami)
		must(t, err)
		identity := result.Content[0].(*mcp.TextContent).Text
		if gjson.Get(identity, "[project_name,user_email,role]").Raw != `["oauth","`+email+`","editor"]` {
			t.Fatalf("whoami: %s", identity)
		}
	}
	checkIdentity()

	expired := tokens.expire()
	checkIdentity()
	refreshed, err := tokens.Token()
	must(t, err)
	if refreshed.AccessToken == expired.AccessToken || refreshed.RefreshToken == expired.RefreshToken {
		t.Fatal("the refresh did not replace both tokens")
	}

	b.load(200, visit("/console/grants"))
	b.shows("tbody tr", "Go SDK", email, "full")
	b.load(200, chromedp.Submit(css("tbody form")))
	b.shows("main", "No client is connected")
	if _, err := session.CallTool(t.Context(), whoami); !errors.Is(err, errAskedAgain) {
		t.Errorf("a call after the revocation: got %v, want %v", err, errAskedAgain)
	}
	tokens.expire()
	_, err = tokens.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); !ok || refusal.ErrorCode != "invalid_grant" {
		t.Errorf("a refresh after the revocation: got %v, want invalid_grant", err)
	}
}

// listenForRedirect serves an OAuth client's redirect URI, and returns it with the queries that it
// gets. It is on another origin, so the tab is excused for going there.
func listenForRedirect(b *tab) (redirectURI string, answers <-chan url.Values) {
	queries := make(chan url.Values, 1)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case queries <- r.URL.Query():
		default: // Only the first is read.
		}
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,">You can close this page.`)
	}))
	b.t.Cleanup(func() {
		listener.Close()
		b.mu.Lock()
		defer b.mu.Unlock()
		b.faults = slices.DeleteFunc(b.faults, func(fault error) bool {
			return strings.HasPrefix(fault.Error(), "a page asked for "+listener.URL+"/")
		})
	})
	return listener.URL + "/callback", queries
}

// expiringTokens is the SDK's usual token source, except that a test can make its access token
// expire without waiting an hour. It is safe for concurrent use.
type expiringTokens struct {
	mu      sync.Mutex
	current *oauth2.Token
	source  func(*oauth2.Token) oauth2.TokenSource
}

// start takes the tokens that an authorization code was exchanged for.
func (e *expiringTokens) start(ctx context.Context, config *oauth2.Config, first *oauth2.Token) (oauth2.TokenSource, error) {
	e.current = first
	e.source = func(token *oauth2.Token) oauth2.TokenSource { return config.TokenSource(ctx, token) }
	return e, nil
}

// Token returns the current tokens, which it first refreshes if they have expired.
func (e *expiringTokens) Token() (*oauth2.Token, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	token, err := e.source(e.current).Token()
	if err == nil {
		e.current = token
	}
	return token, err
}

// expire marks the current access token as expired, and returns it.
func (e *expiringTokens) expire() oauth2.Token {
	e.mu.Lock()
	defer e.mu.Unlock()
	expired := *e.current
	expired.Expiry = time.Now().Add(-time.Minute)
	e.current = &expired
	return expired
}

// postAsOperator creates a record in a collection of the admin API, and returns it.
func postAsOperator(t *testing.T, collection string, fields client.Params) gjson.Result {
	t.Helper()
	body, err := json.Marshal(fields)
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, origin()+"/admin/"+collection, bytes.NewReader(body))
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + adminToken}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	record, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusCreated {
		t.Fatalf("POST /admin/%s: %s: %s", collection, response.Status, record)
	}
	return gjson.ParseBytes(record)
}
