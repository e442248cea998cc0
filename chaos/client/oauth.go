package client

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"

	"github.com/callboard/callboard/protocol/wire"
)

// RedirectURI is the redirect URI of every OAuthClient. Nothing listens there, since redirects are
// read and never followed.
const RedirectURI = "http://127.0.0.1/callback"

const formType = "application/x-www-form-urlencoded"

// A SignIn is the cookie of a sign-in to the console, as the value of a Cookie header.
type SignIn string

// SignInToConsole signs in at a server with the endpoint's key or admin token.
func (e Endpoint) SignInToConsole() (SignIn, error) {
	reply, err := SignIn("").submit(e.Addr, "/console/login", url.Values{"secret": {e.Key}})
	if err != nil {
		return "", err
	}
	var cookies []string
	for _, cookie := range reply.cookies {
		cookies = append(cookies, cookie.Name+"="+cookie.Value)
	}
	return SignIn(strings.Join(cookies, "; ")), nil
}

// Page fetches a page of the console. Once the sign-in has ended, that is a StatusError of 303.
func (s SignIn) Page(addr, path string) (string, error) {
	reply, err := s.roundTrip(http.MethodGet, addr, path, "", "", http.StatusOK)
	return reply.body, err
}

// SignOut ends the sign-in.
func (s SignIn) SignOut(addr string) error {
	_, err := s.submit(addr, "/console/logout", nil)
	return err
}

// submit posts a form of the console, which answers with a redirect if it succeeds.
func (s SignIn) submit(addr, path string, form url.Values) (response, error) {
	return s.roundTrip(http.MethodPost, addr, path, formType, form.Encode(), http.StatusSeeOther)
}

// A response is the parts of an HTTP response that the flows use.
type response struct {
	body, location string
	cookies        []*http.Cookie
}

var browser = http.Client{
	Transport: &http.Transport{DisableKeepAlives: true}, Timeout: ioTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// roundTrip makes a request with the sign-in's cookie, unless that is empty, and reads the
// response. Any status but the wanted one is a StatusError.
func (s SignIn) roundTrip(method, addr, path, mediaType, body string, want int) (response, error) {
	request, err := http.NewRequest(method, "http://"+addr+path, strings.NewReader(body))
	if err != nil {
		return response{}, err
	}
	for name, value := range map[string]string{"Cookie": string(s), "Content-Type": mediaType} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	reply, err := browser.Do(request)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != want {
		err = fmt.Errorf("%s %s: %w", method, request.URL.Path, newStatusError(reply.StatusCode, text, reply.Header.Get("Retry-After")))
	}
	return response{string(text), reply.Header.Get("Location"), reply.Cookies()}, err
}

// An OAuthClient is a registered OAuth client. Each step of its flow takes a server's host:port,
// so that the steps can go to different nodes of a cluster.
type OAuthClient struct {
	ID string `json:"client_id"`
}

// A Code is an authorization code, with the PKCE verifier that redeems it.
type Code struct{ Code, Verifier string }

// Tokens are a reply of the token endpoint. Access serves as an Endpoint's Key.
type Tokens struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	Scope   string `json:"scope"`
}

// Access is how much a person allows a client.
type Access string

// The choices of the consent page.
const (
	FullAccess Access = "full"
	ReadAccess Access = "read"
)

// RegisterOAuthClient registers a client by dynamic client registration.
func RegisterOAuthClient(addr, name string) (c OAuthClient, err error) {
	metadata, err := wire.Marshal(Params{"client_name": name, "redirect_uris": []string{RedirectURI}})
	if err != nil {
		return c, err
	}
	reply, err := SignIn("").roundTrip(http.MethodPost, addr, "/oauth/register", JSON, string(metadata), http.StatusCreated)
	if err == nil {
		err = wire.Unmarshal([]byte(reply.body), &c)
	}
	return c, err
}

var csrfField = regexp.MustCompile(`name="csrf_token" value="([^"]+)"`)

// Consent opens the consent page at one server, and at another, which may be the same, allows the
// client access to a project.
func (c OAuthClient) Consent(pageAddr, formAddr string, person SignIn, projectID string, access Access) (Code, error) {
	verifier := oauth2.GenerateVerifier()
	path := "/console/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {c.ID}, "redirect_uri": {RedirectURI},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}.Encode()
	page, err := person.Page(pageAddr, path)
	if err != nil {
		return Code{}, err
	}
	token := csrfField.FindStringSubmatch(page)
	if token == nil {
		return Code{}, fmt.Errorf("the consent page has no CSRF token: %.300s", page)
	}
	reply, err := person.submit(formAddr, path, url.Values{
		"csrf_token": {html.UnescapeString(token[1])}, "project_id": {projectID}, "access": {string(access)}, "decision": {"allow"},
	})
	if err != nil {
		return Code{}, err
	}
	back, err := url.Parse(reply.location)
	if err != nil || !back.Query().Has("code") {
		return Code{}, fmt.Errorf("consent led to %q, which has no code", reply.location)
	}
	return Code{back.Query().Get("code"), verifier}, nil
}

// Redeem exchanges an authorization code for tokens.
func (c OAuthClient) Redeem(addr string, code Code) (Tokens, error) {
	return c.requestTokens(addr, url.Values{"grant_type": {"authorization_code"}, "code": {code.Code}, "code_verifier": {code.Verifier}, "redirect_uri": {RedirectURI}})
}

// Refresh exchanges a refresh token for new tokens.
func (c OAuthClient) Refresh(addr, refreshToken string) (Tokens, error) {
	return c.requestTokens(addr, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}})
}

// Revoke ends the grant of an access token or a refresh token.
func (c OAuthClient) Revoke(addr, token string) error {
	_, err := c.post(addr, "/oauth/revoke", url.Values{"token": {token}})
	return err
}

func (c OAuthClient) requestTokens(addr string, form url.Values) (tokens Tokens, err error) {
	body, err := c.post(addr, "/oauth/token", form)
	if err == nil {
		err = wire.Unmarshal([]byte(body), &tokens)
	}
	return tokens, err
}

func (c OAuthClient) post(addr, path string, form url.Values) (string, error) {
	form.Set("client_id", c.ID)
	reply, err := SignIn("").roundTrip(http.MethodPost, addr, path, formType, form.Encode(), http.StatusOK)
	return reply.body, err
}

// Authorize runs the whole flow at one server: it registers a client, signs in with the endpoint's
// key or admin token, consents, and redeems the code.
func (e Endpoint) Authorize(projectID string, access Access) (OAuthClient, Tokens, error) {
	c, err := RegisterOAuthClient(e.Addr, "callboard-chaos")
	if err != nil {
		return c, Tokens{}, err
	}
	person, err := e.SignInToConsole()
	if err != nil {
		return c, Tokens{}, err
	}
	code, err := c.Consent(e.Addr, e.Addr, person, projectID, access)
	if err != nil {
		return c, Tokens{}, err
	}
	tokens, err := c.Redeem(e.Addr, code)
	return c, tokens, err
}
