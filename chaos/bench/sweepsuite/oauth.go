package sweepsuite

import (
	"context"

	"github.com/callboard/callboard/chaos/client"
)

// timeOAuth times each step in the life of an OAuth grant, from discovery to revocation. Each
// request has a new connection.
func (s *fixture) timeOAuth(context.Context) error {
	var (
		p, addr = s.nextProject(), s.server.Addr
		app     client.OAuthClient
		person  client.SignIn
		code    client.Code
		tokens  client.Tokens
	)
	discover := func(document string) func() error {
		return func() error {
			_, err := client.SignIn("").Page(addr, "/.well-known/"+document)
			return err
		}
	}
	for _, step := range []struct {
		name, variant string
		do            func() error
	}{
		{"/.well-known", "resource", discover("oauth-protected-resource")},
		{"/.well-known", "server", discover("oauth-authorization-server")},
		{"/oauth/register", "", func() (err error) { app, err = client.RegisterOAuthClient(addr, "sweep"); return err }},
		{"/console/login", "", func() (err error) { person, err = p.SignInToConsole(); return err }},
		{"/console/authorize", "page and form", func() (err error) { code, err = app.Consent(addr, addr, person, p.ID, client.FullAccess); return err }},
		{"/oauth/token", "code", func() (err error) { tokens, err = app.Redeem(addr, code); return err }},
		{"/oauth/token", "refresh", func() (err error) { tokens, err = app.Refresh(addr, tokens.Refresh); return err }},
		{"/oauth/revoke", "", func() error { return app.Revoke(addr, tokens.Refresh) }},
		{"/console/logout", "", func() error { return person.SignOut(addr) }},
	} {
		if err := s.time(operation{step.name, step.variant}, "http", step.do); err != nil {
			return err
		}
	}
	return nil
}
