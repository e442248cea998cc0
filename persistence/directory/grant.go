package directory

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// AccessTokenLifetime is how long an OAuth access token lasts.
	AccessTokenLifetime = time.Hour
	// codeLifetime is how long a client has to redeem an authorization code.
	codeLifetime = 5 * time.Minute
	// grantLifetime is how long a grant lasts after it was last refreshed.
	grantLifetime = 90 * day
	// maxAccessTokens is how many of a grant's latest access tokens are valid, so that a refresh
	// does not fail the requests that are on their way.
	maxAccessTokens = 4
)

// Grant is the state of a credential that a person gave to an OAuth client. The credential's own
// Digest is that of the lasting part of its GrantSecret.
type Grant struct {
	ClientID    string `json:"client_id"`
	RedirectURI string `json:"redirect_uri"`
	ReadOnly    bool   `json:"read_only,omitzero"`
	// Challenge is the PKCE challenge. It is set until the authorization code is redeemed.
	Challenge string `json:"challenge,omitzero"`
	// Current is the digest of the changing part of the code or the latest refresh token.
	Current      Digest        `json:"current"`
	AccessTokens []AccessToken `json:"access_tokens,omitzero"`
}

// AccessToken is an access token of a grant.
type AccessToken struct {
	Digest    Digest    `json:"digest"`
	ExpiresAt wire.Time `json:"expires_at"`
}

// CreateGrant stores a grant for c.Project, which waits for its authorization code to be redeemed.
func (d *Directory) CreateGrant(ctx context.Context, c Credential, grant Grant, code GrantDigests) (*Credential, error) {
	grant.Current = code.Current
	c.Access, c.Grant, c.Digest = Granted, &grant, code.Family
	return d.createExpiring(ctx, &c, codeLifetime)
}

// GrantOf returns the grant that has, or has had, a code or a refresh token.
func (d *Directory) GrantOf(secret GrantDigests) (*Credential, bool) {
	c, found := d.CredentialOf(secret.Family)
	return c, found && c.Grant != nil && wire.Now() < c.ExpiresAt
}

// ErrSecretReused refuses an authorization code or a refresh token that has been used before.
var ErrSecretReused = errors.New("the code or refresh token has been used before")

// RotateGrant uses up a grant's code or refresh token. It stores the next one, and a new access token.
func (d *Directory) RotateGrant(ctx context.Context, id ident.ID, used, next, accessToken Digest) error {
	_, err := d.UpdateCredential(ctx, id, func(c *Credential) error {
		g, now := c.Grant, wire.Now()
		if g.Current != used {
			return ErrSecretReused
		}
		g.AccessTokens = append(g.AccessTokens[max(0, len(g.AccessTokens)+1-maxAccessTokens):], AccessToken{accessToken, now.Add(AccessTokenLifetime)})
		g.Current, g.Challenge, c.ExpiresAt = next, "", now.Add(grantLifetime)
		return nil
	})
	return err
}
