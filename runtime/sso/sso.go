// Package sso signs people in through an OpenID Connect provider, by the authorization code flow
// with PKCE. It keeps nothing about an attempt, and imports only fault.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/callboard/callboard/protocol/fault"
)

// requestTimeout bounds each request to the provider.
const requestTimeout = 10 * time.Second

// Config names a provider, and this server as its client.
type Config struct {
	Issuer, ClientID, ClientSecret string
	// RedirectURL is where the provider sends people back to.
	RedirectURL string
}

// Provider is an identity provider. It is first contacted when someone signs in, so the server
// starts while it is down. It is safe for concurrent use.
type Provider struct {
	config     Config
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// New returns a provider.
func New(config Config) *Provider {
	return &Provider{config: config, client: &http.Client{Timeout: requestTimeout}}
}

// Attempt holds the secrets of one sign-in, which the browser must keep until it comes back.
type Attempt struct{ State, Nonce, Verifier string }

// discover returns the provider's endpoints and keys, and this server's settings as its client.
func (p *Provider) discover(ctx context.Context) (provider *oidc.Provider, client *oauth2.Config, err error) {
	provider = p.discovered.Load()
	if provider == nil {
		provider, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.config.Issuer)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", fault.Retry(5*time.Second, "The identity provider cannot be reached. The server's log has the cause."), err)
		}
		p.discovered.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, RedirectURL: p.config.RedirectURL,
		Endpoint: provider.Endpoint(), Scopes: []string{oidc.ScopeOpenID, "email"},
	}, nil
}

// Begin starts a sign-in, and returns the provider's page to send the browser to.
func (p *Provider) Begin(ctx context.Context) (address string, attempt Attempt, err error) {
	_, client, err := p.discover(ctx)
	if err != nil {
		return "", attempt, err
	}
	attempt = Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return client.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), attempt, nil
}

// ErrStale refuses an answer that is not to the browser's present attempt.
var ErrStale = fault.New(fault.PermissionDenied, "This sign-in has expired, or was started in another browser. Sign in again.")

var errRejected = fault.New(fault.PermissionDenied, "The identity provider's answer was not valid. The server's log has the cause.")

// Finish checks the query with which the browser came back, and returns the person's verified email
// address. The error wraps a fault that is safe to show, and its text is for the log.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, answer url.Values) (email string, err error) {
	switch {
	case attempt.State == "" || answer.Get("state") != attempt.State:
		return "", ErrStale
	case answer.Has("error"):
		return "", fault.New(fault.PermissionDenied, "The identity provider refused the sign-in: %.200q.", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	provider, client, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	claims, err := p.exchange(oidc.ClientContext(ctx, p.client), provider, client, attempt, answer.Get("code"))
	switch {
	case err != nil:
		return "", fmt.Errorf("%w: %w", errRejected, err)
	case claims.Email == "" || claims.Verified != true && claims.Verified != "true":
		return "", fault.New(fault.PermissionDenied, "The identity provider has not verified your email address, so it cannot be used to sign in.")
	}
	return claims.Email, nil
}

// emailClaims are what the provider says of a person's address.
type emailClaims struct {
	Email string `json:"email"`
	// Verified is a boolean, or a string from providers such as Amazon Cognito.
	Verified any `json:"email_verified"`
}

// exchange redeems a code, verifies the ID token, and returns its claims. If those lack the
// address, as the specification allows, it asks the UserInfo endpoint.
func (p *Provider) exchange(ctx context.Context, provider *oidc.Provider, client *oauth2.Config, attempt Attempt, code string) (claims emailClaims, err error) {
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if err != nil {
		return claims, err
	}
	signed, _ := tokens.Extra("id_token").(string) // An empty one fails verification.
	token, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return claims, err
	}
	if token.Nonce != attempt.Nonce {
		return claims, errors.New("the ID token has another sign-in's nonce")
	}
	if err := token.Claims(&claims); err != nil || claims.Email != "" && claims.Verified != nil {
		return claims, err
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return claims, err
	}
	if info.Subject != token.Subject {
		return claims, errors.New("the UserInfo endpoint describes someone else")
	}
	return emailClaims{info.Email, info.EmailVerified}, nil
}
