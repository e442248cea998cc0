package admin

import (
	"context"
	"net/http"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/auth"
)

// Proof says who is signing in. With neither Key nor Member it is the operator.
type Proof struct {
	// SignIn is the digest that the new sign-in is to have. Its slot is the key's or the member's.
	SignIn Bearer
	// Key is a key that was presented, and is yet to be checked.
	Key *Bearer
	// Member is one whom the identity provider has vouched for.
	Member ident.ID
}

// SignIn stores a sign-in to the console. It fails with 401 for a key that may not sign in.
var SignIn = define("sign_in", http.MethodPost, func(ctx context.Context, c *Config, _ caller, proof Proof) (struct{}, error) {
	signIn, known := directory.Credential{Digest: directory.Digest(proof.SignIn)}, true
	var by caller
	switch {
	case proof.Key != nil:
		by.credential, by.member, known = auth.Identify(c.Directory, directory.Digest(*proof.Key))
		known = known && by.credential.Access == directory.Full
		if known {
			signIn.Org, signIn.Name, signIn.Member, signIn.Parent = by.credential.Org, by.credential.Name, by.credential.Member, by.credential.ID
		}
	case !proof.Member.IsZero():
		by.member, known = c.Directory.Member(proof.Member)
		if known {
			signIn.Org, signIn.Name, signIn.Member = by.member.Org, "single sign-on", by.member.ID
			by.credential = &signIn
		}
	}
	if !known {
		return struct{}{}, errUnauthenticated
	}
	_, err := c.Directory.CreateSignIn(by.audited(ctx, "sign_in", nil), signIn)
	return struct{}{}, err
})

// SignOut ends the bearer's sign-in.
var SignOut = define("sign_out", http.MethodPost, func(ctx context.Context, c *Config, by caller, _ struct{}) (struct{}, error) {
	return struct{}{}, c.Directory.EndSignIn(by.audited(ctx, "sign_out", nil), by.credential.ID)
})

// Visitor describes whoever holds a sign-in.
type Visitor struct {
	IsOperator bool
	// Org is nil for the operator, and Member is nil unless it is a person.
	Org    *directory.Org
	Member *directory.Member
	// Projects are those that the visitor may open. The operator's are not listed.
	Projects []ProjectName
}

// ProjectName is a project's id and name.
type ProjectName struct {
	ID   ident.ID
	Name string
}

// Identify describes the bearer of a sign-in. It fails with 401 if that has ended.
var Identify = define("identify", http.MethodGet, func(_ context.Context, c *Config, by caller, _ struct{}) (Visitor, error) {
	v := Visitor{IsOperator: by.credential.Org.IsZero(), Member: by.member}
	if v.IsOperator {
		return v, nil
	}
	v.Org, _ = c.Directory.Org(by.credential.Org)
	for _, project := range c.Directory.Projects(by.credential.Org) {
		if c.reaches(by, project) {
			v.Projects = append(v.Projects, ProjectName{project.ID, project.Name})
		}
	}
	return v, nil
})

// reaches reports whether the operator, or the holder of a sign-in, may act in a project.
func (c *Config) reaches(by caller, project *directory.Project) bool {
	switch {
	case by.isOperator():
		return true
	case by.member != nil:
		return by.member.Allows(project)
	}
	key, exists := c.Directory.Credential(by.credential.Parent)
	return exists && key.Allows(project)
}
