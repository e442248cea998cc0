package oauth

import (
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/httperror"
)

// tokenServer is the [op.Server] behind the token and revocation endpoints.
type tokenServer struct {
	op.UnimplementedServer
	Server *Server
}

// publicClient is a client as those endpoints see it. They ask only for its id and its grant types,
// so the embedded interface is nil.
type publicClient struct {
	op.Client
	id string
}

func (c publicClient) GetID() string              { return c.id }
func (publicClient) GrantTypes() []oidc.GrantType { return grantTypes }

// VerifyClient accepts any client id. The grant says whether it is the right one.
func (tokenServer) VerifyClient(_ context.Context, r *op.Request[op.ClientCredentials]) (op.Client, error) {
	return publicClient{id: r.Data.ClientID}, nil
}

// validVerifier matches a PKCE code verifier (RFC 7636).
var validVerifier = regexp.MustCompile(`^[\w.~-]{43,128}$`)

// CodeExchange gives tokens for an authorization code.
func (s tokenServer) CodeExchange(ctx context.Context, r *op.ClientRequest[oidc.AccessTokenRequest]) (*op.Response, error) {
	if !validVerifier.MatchString(r.Data.CodeVerifier) {
		return nil, oidc.ErrInvalidGrant().WithDescription("code_verifier is required, and has 43 to 128 characters.")
	}
	return s.issue(ctx, directory.GrantSecret(r.Data.Code), r.Data.Resource, admin.Redemption{
		ClientID: r.Client.GetID(), RedirectURI: r.Data.RedirectURI, Challenge: oidc.NewSHACodeChallenge(r.Data.CodeVerifier),
	})
}

// RefreshToken gives new tokens for a refresh token.
func (s tokenServer) RefreshToken(ctx context.Context, r *op.ClientRequest[oidc.RefreshTokenRequest]) (*op.Response, error) {
	return s.issue(ctx, directory.GrantSecret(r.Data.RefreshToken), r.Data.Resource, admin.Redemption{ClientID: r.Client.GetID()})
}

// issue redeems a code or a refresh token, and returns the tokens that replace it.
func (s tokenServer) issue(ctx context.Context, secret directory.GrantSecret, resources []string, request admin.Redemption) (*op.Response, error) {
	if err := s.Server.checkResources(resources); err != nil {
		return nil, err
	}
	var wellFormed bool
	request.Secret, wellFormed = secret.Digests()
	if !wellFormed {
		return nil, oidc.ErrInvalidGrant().WithDescription("That is not a code or a refresh token of this server.")
	}
	slot := request.Secret.Family.Slot
	refreshToken := secret.Rotate(slot)
	next, _ := refreshToken.Digests()
	accessToken, digest := directory.NewAccessToken(slot)
	request.Next, request.AccessToken = next.Current, digest
	grant, err := admin.Redeem.Call(ctx, s.Server.Admin, slot, request)
	if err != nil {
		return nil, asOAuthError(err)
	}
	tokens := oidc.AccessTokenResponse{
		AccessToken: accessToken, TokenType: oidc.BearerToken, ExpiresIn: uint64(directory.AccessTokenLifetime.Seconds()),
		RefreshToken: string(refreshToken), Scope: []string{readScope},
	}
	if !grant.ReadOnly {
		tokens.Scope = append(tokens.Scope, writeScope)
	}
	return op.NewResponse(tokens), nil
}

// Revocation ends the grant of an access token or a refresh token. An unknown token is no error (RFC 7009).
func (s tokenServer) Revocation(ctx context.Context, r *op.ClientRequest[oidc.RevocationRequest]) (*op.Response, error) {
	digest, known := directory.DigestOf([]byte(r.Data.Token))
	if secret, isRefreshToken := directory.GrantSecret(r.Data.Token).Digests(); isRefreshToken {
		digest, known = secret.Family, true
	}
	if known {
		if _, err := admin.Revoke.Call(ctx, s.Server.Admin, digest.Slot, digest); err != nil {
			return nil, asOAuthError(err)
		}
	}
	return op.NewResponse(struct{}{}), nil
}

// asOAuthError returns a procedure's failure in OAuth's terms. A client throws its tokens away on
// invalid_grant, so a failure of the server must not be reported as that.
func asOAuthError(err error) error {
	refusal, ok := errors.AsType[*httperror.Error](err)
	switch {
	case !ok:
		return oidc.ErrServerError().WithParent(err)
	case refusal.Status >= http.StatusInternalServerError:
		return op.NewStatusError(oidc.ErrServerError().WithDescription("%s", refusal.Message), refusal.Status)
	}
	return oidc.ErrInvalidGrant().WithDescription("%s", refusal.Message)
}
