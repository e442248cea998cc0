package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// grants is the collection of what people have granted to OAuth clients. Anyone may list and delete
// their own.
func grants(d *directory.Directory) *collection[directory.Credential] {
	c := credentials(d, func(c *directory.Credential) bool {
		return c.Grant != nil && c.Grant.Challenge == "" && wire.Now() < c.ExpiresAt
	})
	c.path, c.noun, c.kind, c.isOwn = "/admin/grants", "grant", "grant", caller.holds
	c.view = func(grant *directory.Credential, _ string) any {
		view := grantView{
			credentialView: viewOf(d, grant), Project: grant.Project, Member: wire.OrNull(grant.Member),
			RedirectURI: grant.Grant.RedirectURI, ReadOnly: grant.Grant.ReadOnly, ExpiresAt: grant.ExpiresAt,
		}
		if project, exists := d.Project(grant.Project); exists {
			view.ProjectName = project.Name
		}
		if member, exists := d.Member(grant.Member); exists {
			view.Email = &member.Email
		}
		return view
	}
	return c
}

type grantView struct {
	credentialView

	Project     ident.ID  `json:"project_id"`
	ProjectName string    `json:"project_name"`
	Member      *ident.ID `json:"member_id"`
	Email       *string   `json:"email"`
	RedirectURI string    `json:"redirect_uri"`
	ReadOnly    bool      `json:"read_only"`
	ExpiresAt   wire.Time `json:"expires_at"`
}

// Consent is what a person allows an OAuth client.
type Consent struct {
	Project    ident.ID
	ClientName string
	Grant      directory.Grant
	// Code is that of the authorization code. Its slot is the project's.
	Code directory.GrantDigests
}

// CreateGrant stores a grant that acts as the bearer, or as a project key if the operator gives it.
var CreateGrant = define("create_grant", http.MethodPost, func(ctx context.Context, c *Config, by caller, in Consent) (struct{}, error) {
	if project, exists := c.Directory.Project(in.Project); !exists || !c.reaches(by, project) {
		return struct{}{}, fault.NotFoundf("There is no such project.")
	}
	grant := directory.Credential{Project: in.Project, Name: in.ClientName}
	if !by.isOperator() {
		grant.Member, grant.Parent = by.credential.Member, by.credential.Parent
	}
	in.Grant.ReadOnly = in.Grant.ReadOnly || by.member != nil && by.member.Role == directory.Viewer
	details := fields{"read_only": strconv.AppendBool(nil, in.Grant.ReadOnly), "redirect_uri": wire.AppendString(nil, in.Grant.RedirectURI)}
	_, err := c.Directory.CreateGrant(by.audited(ctx, "grant.create", details), grant, in.Grant, in.Code)
	return struct{}{}, err
})

// Redemption is a request for tokens, with an authorization code or a refresh token.
type Redemption struct {
	Secret   directory.GrantDigests
	ClientID string
	// Challenge is made from the PKCE verifier. It and RedirectURI are empty for a refresh token.
	Challenge, RedirectURI string
	// Next and AccessToken are the digests of the tokens that the client is to get.
	Next, AccessToken directory.Digest
}

// Redeemed describes the grant whose tokens were issued.
type Redeemed struct{ ReadOnly bool }

// Redeem uses up a code or a refresh token. It fails with 400 if that is not valid, and deletes
// the grant if it has been used before.
var Redeem = define("redeem", http.MethodPost, func(ctx context.Context, c *Config, _ caller, in Redemption) (Redeemed, error) {
	grant, found := c.Directory.GrantOf(in.Secret)
	if !found {
		return Redeemed{}, fault.Invalid("The code or refresh token is unknown, has expired or has been revoked.")
	}
	var err error
	switch g := grant.Grant; {
	case g.Current != in.Secret.Current:
		err = directory.ErrSecretReused
	case g.ClientID != in.ClientID:
		err = fault.Invalid("The code or refresh token was issued to another client.")
	case g.Challenge != in.Challenge:
		err = fault.Invalid("code_verifier does not match the code_challenge, or a code and a refresh token were mixed up.")
	case g.Challenge != "" && g.RedirectURI != in.RedirectURI:
		err = fault.Invalid("redirect_uri is not the one that the code was issued for.")
	default:
		err = c.Directory.RotateGrant(ctx, grant.ID, in.Secret.Current, in.Next, in.AccessToken)
	}
	if errors.Is(err, directory.ErrSecretReused) {
		err = cmp.Or[error](c.endGrant(ctx, grant, "grant.reuse"), fault.Invalid("The code or refresh token has been used before, so its grant is now revoked."))
	}
	return Redeemed{grant.Grant.ReadOnly}, err
})

// Revoke deletes the grant that a digest belongs to, if there is one. The digest is that of an access
// token, or of the lasting part of a refresh token.
var Revoke = define("revoke", http.MethodPost, func(ctx context.Context, c *Config, _ caller, token directory.Digest) (struct{}, error) {
	if grant, found := c.Directory.CredentialOf(token); found && grant.Grant != nil {
		return struct{}{}, c.endGrant(ctx, grant, "grant.revoke")
	}
	return struct{}{}, nil
})

// endGrant deletes a grant on account of its own client, unless it has just been deleted.
func (c *Config) endGrant(ctx context.Context, grant *directory.Credential, action string) error {
	err := c.Directory.DeleteCredential(caller{credential: grant}.audited(ctx, action, nil), grant.ID)
	if err != nil && fault.Public(err).Code == fault.NotFound {
		return nil
	}
	return err
}
