package directory

import (
	"cmp"
	"slices"

	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Access is what a credential is for.
type Access string

// The kinds of credential.
const (
	Full    Access = "full"    // A key for MCP and ingest.
	Ingest  Access = "ingest"  // A key that may only send data.
	Account Access = "account" // A service account of an organization.
	Granted Access = "grant"   // An OAuth client's access to one project.
	SignIn  Access = "sign_in" // A browser that is signed in to the console.
)

// Credential is a key, a service account, an OAuth grant or a sign-in. Its secret is never stored.
type Credential struct {
	ID ident.ID `json:"id"`
	// Org is zero only for a sign-in with the admin token.
	Org    ident.ID `json:"org_id"`
	Name   string   `json:"name"`
	Access Access   `json:"access"`
	// Project is set on keys and grants only.
	Project ident.ID `json:"project_id,omitzero"`
	// Scopes and Projects are set on service accounts only. A nil Projects means
	// every project of the organization, and an empty one means none.
	Scopes   Scopes      `json:"scopes,omitzero"`
	Projects *[]ident.ID `json:"project_ids,omitzero"`
	// Member is the person as whom the credential acts, if any. It is deleted with them.
	Member ident.ID `json:"member_id,omitzero"`
	// Parent is the key that a sign-in or a grant came from, if any. It is deleted with that key.
	Parent ident.ID `json:"parent_id,omitzero"`
	// Grant is set on grants only, and ExpiresAt on grants and sign-ins.
	Grant     *Grant    `json:"grant,omitzero"`
	ExpiresAt wire.Time `json:"expires_at,omitzero"`
	Digest    Digest    `json:"digest"`
	CreatedAt wire.Time `json:"created_at"`
}

// IsKey reports whether the credential is a project key or a personal key.
func (c *Credential) IsKey() bool { return c.Access == Full || c.Access == Ingest }

// Allows reports whether the credential is for the project. [Directory.Allows] also asks whether
// its member is.
func (c *Credential) Allows(project *Project) bool {
	if c.Access == Account || c.Access == SignIn && !c.Member.IsZero() {
		return c.Org == project.Org && listsProject(c.Projects, project.ID)
	}
	return c.Project == project.ID
}

// Allows reports whether a credential, and its member if it has one, may act in a project now.
func (d *Directory) Allows(c *Credential, project *Project) bool {
	if c.Member.IsZero() {
		return c.Allows(project)
	}
	member, exists := d.Member(c.Member)
	return exists && member.Allows(project) && c.Allows(project)
}

// accepts reports whether a digest of the credential's authenticates it at a time.
func (c *Credential) accepts(digest Digest, now wire.Time) bool {
	if c.Grant != nil {
		return slices.ContainsFunc(c.Grant.AccessTokens, func(t AccessToken) bool { return t.Digest == digest && now < t.ExpiresAt })
	}
	return c.ExpiresAt == 0 || now < c.ExpiresAt
}

// digests returns all the digests by which the credential is found.
func (c *Credential) digests() []Digest {
	digests := []Digest{c.Digest}
	if c.Grant != nil {
		for _, token := range c.Grant.AccessTokens {
			digests = append(digests, token.Digest)
		}
	}
	return digests
}

// ActorOf returns the audit log's actor for a credential and its member, who may be nil. A nil
// credential stands for the admin token.
func ActorOf(c *Credential, member *Member) audit.Actor {
	switch {
	case c == nil || c.Org.IsZero():
		return audit.Operator
	case member != nil:
		return audit.Actor{Kind: audit.Member, ID: member.ID.String(), Email: member.Email, Credential: c.ID}
	case c.Access == Account:
		return audit.Actor{Kind: audit.ServiceAccount, ID: c.ID.String(), Name: c.Name}
	case c.Access == Granted:
		return audit.Actor{Kind: audit.Grant, ID: c.ID.String(), Name: c.Name}
	case c.Access == SignIn:
		return audit.Actor{Kind: audit.Key, ID: c.Parent.String(), Name: c.Name}
	}
	return audit.Actor{Kind: audit.Key, ID: c.ID.String(), Name: c.Name}
}

func (c Credential) identity() (ident.ID, wire.Time) { return c.ID, c.CreatedAt }

func (c Credential) asChange() Change {
	if c.Org.IsZero() {
		return Change{}
	}
	return Change{Org: c.Org, Project: c.Project, Credential: c.ID}
}

func (c Credential) asSubject() audit.Subject {
	return audit.Subject{Org: c.Org, Project: c.Project, Target: c.ID.String(), TargetName: c.Name}
}

func (c *Credential) check(s *shard) error {
	if !c.Parent.IsZero() && s.credentials[c.Parent] == nil {
		return fault.NotFoundf("There is no key %s.", c.Parent)
	}
	switch {
	case c.Access == SignIn:
		return c.checkMember(s)
	case c.Access == Account && c.Project.IsZero():
		return cmp.Or(checkOwner(s.orgs, c.Org, "org_id", "organization"), cleanName(&c.Name), cleanProjects(s, c.Org, &c.Projects))
	}
	if err := checkOwner(s.projects, c.Project, "project_id", "project"); err != nil {
		return err
	}
	c.Org = s.projects[c.Project].Org
	if c.Grant == nil {
		if err := checkKeyAccess(c.Access); err != nil {
			return err
		}
	}
	return cmp.Or(cleanText(&c.Name, "name"), c.checkMember(s))
}

// checkMember checks that the credential's member, if it has one, is of its organization and may
// act in its project.
func (c *Credential) checkMember(s *shard) error {
	switch member := s.members[c.Member]; {
	case c.Member.IsZero():
	case member == nil || member.Org != c.Org:
		return fault.NotFoundf("The organization has no member %s.", c.Member)
	case !c.Project.IsZero() && !listsProject(member.Projects, c.Project):
		return fault.Invalid("%s has no access to this project. Add it to the member's project_ids first.", member.Email)
	}
	return nil
}

func checkKeyAccess(access Access) error {
	if access != Full && access != Ingest {
		return fault.Invalid("access is %q or %q, not %.60q.", Full, Ingest, access)
	}
	return nil
}
