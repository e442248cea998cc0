package oauth

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/zitadel/oidc/v3/pkg/oidc"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/admin"
)

// Authorization is a client's request for access, whose redirect URI is known to be its own.
type Authorization struct {
	Client
	RedirectURI string
	// VerifiedHost is where the client's metadata came from. It is empty if the client registered itself.
	VerifiedHost string
	// AsksToWrite is false if the client asked only to read.
	AsksToWrite bool

	server                     *Server
	clientID, state, challenge string
	// mistake is what is wrong with the request, or nil.
	mistake *oidc.Error
}

// s256Challenge matches the base64url form of a SHA-256 digest.
var s256Challenge = regexp.MustCompile(`^[\w-]{43}$`)

// ParseAuthorization reads the query of an authorization request. It may fetch a URL that the
// request names, so it must be called only for someone who has signed in. An error is for that
// person to read, and must not be sent to the client.
func (s *Server) ParseAuthorization(ctx context.Context, query url.Values) (a *Authorization, err error) {
	a = &Authorization{server: s, RedirectURI: query.Get("redirect_uri"), clientID: query.Get("client_id"), state: query.Get("state"), challenge: query.Get("code_challenge")}
	a.Client, err = s.clientOf(ctx, a.clientID)
	if err != nil {
		return nil, fault.Invalid("This client cannot connect: %s.", strings.TrimSuffix(err.Error(), "."))
	}
	if len(query["redirect_uri"]) != 1 || !a.redirectsTo(a.RedirectURI) {
		return nil, fault.Invalid("This client cannot connect: its redirect_uri is not one that it registered.")
	}
	if document, err := url.Parse(a.clientID); err == nil {
		a.VerifiedHost = document.Host
	}
	a.Name = cmp.Or(a.Name, a.VerifiedHost, "An unnamed client")
	scopes := strings.Fields(query.Get("scope"))
	a.AsksToWrite = slices.Contains(scopes, writeScope) || !slices.Contains(scopes, readScope)
	switch {
	case query.Get("response_type") != string(oidc.ResponseTypeCode):
		a.mistake = &oidc.Error{ErrorType: "unsupported_response_type", Description: "response_type must be code."}
	case query.Get("code_challenge_method") != string(oidc.CodeChallengeMethodS256) || !s256Challenge.MatchString(a.challenge):
		a.mistake = oidc.ErrInvalidRequest().WithDescription("PKCE is required: send code_challenge, with code_challenge_method S256.")
	default:
		a.mistake = s.checkResources(query["resource"])
	}
	return a, nil
}

// Destination returns the part of the redirect URI that says who gets the access: its host, or an
// application's scheme.
func (a *Authorization) Destination() string {
	u, _ := url.Parse(a.RedirectURI) // It has been checked.
	if u.Scheme == "https" || u.Scheme == "http" {
		return u.Host
	}
	return u.Scheme + "://"
}

// IsLocal reports whether the client runs on the person's own computer, where any program could
// claim its name.
func (a *Authorization) IsLocal() bool { return !strings.HasPrefix(a.RedirectURI, "https:") }

// Mistake says what is wrong with the request, or returns "". Such a request can only be denied.
func (a *Authorization) Mistake() string {
	if a.mistake == nil {
		return ""
	}
	return a.mistake.Description
}

// Deny returns the address that tells the client that it gets no access.
func (a *Authorization) Deny() string {
	failure := cmp.Or(a.mistake, oidc.ErrAccessDenied().WithDescription("The user denied the request."))
	return a.response(url.Values{"error": {string(failure.ErrorType)}, "error_description": {failure.Description}})
}

// Approve stores a grant for a project, and returns the address that gives the client its code.
// bearer is the person's sign-in, or nil for the operator.
func (a *Authorization) Approve(ctx context.Context, bearer *admin.Bearer, project ident.ID, readOnly bool) (address string, err error) {
	if a.mistake != nil {
		return a.Deny(), nil
	}
	code := directory.NewGrantSecret(project.Slot())
	consent := admin.Consent{Project: project, ClientName: a.Name, Grant: directory.Grant{
		ClientID: a.clientID, RedirectURI: a.RedirectURI, Challenge: a.challenge, ReadOnly: readOnly || !a.AsksToWrite,
	}}
	consent.Code, _ = code.Digests()
	if bearer == nil {
		_, err = admin.CreateGrant.Call(ctx, a.server.Admin, project.Slot(), consent)
	} else {
		_, err = admin.CreateGrant.CallAs(ctx, a.server.Admin, *bearer, consent)
	}
	return a.response(url.Values{"code": {string(code)}}), err
}

// response returns the redirect URI with some parameters, the client's state and the issuer (RFC 9207).
func (a *Authorization) response(parameters url.Values) string {
	parameters.Set("iss", a.server.Origin)
	if a.state != "" {
		parameters.Set("state", a.state)
	}
	if strings.Contains(a.RedirectURI, "?") {
		return a.RedirectURI + "&" + parameters.Encode()
	}
	return a.RedirectURI + "?" + parameters.Encode()
}
