package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

func orgs(d *directory.Directory) *collection[directory.Org] {
	return &collection[directory.Org]{
		path: "/admin/orgs", noun: "organization", kind: "org",
		editable:     []string{"name", "limits"},
		operatorOnly: []string{"limits", http.MethodPost, http.MethodDelete},
		id:           func(o *directory.Org) ident.ID { return o.ID },
		owner:        func(o *directory.Org) owner { return owner{org: o.ID} },
		all:          d.AllOrgs, get: d.Org, view: asStored[directory.Org],
		create: withoutSecret(d.CreateOrg), update: d.UpdateOrg, remove: d.DeleteOrg,
	}
}

func projects(d *directory.Directory) *collection[directory.Project] {
	return &collection[directory.Project]{
		path: "/admin/projects", noun: "project", kind: "project",
		createOnly:   []string{"org_id"},
		editable:     []string{"name", "repo", "tier", "is_archived", "retention", "limits"},
		operatorOnly: []string{"tier", "limits"},
		filters: map[string]func(*directory.Project, string) bool{
			"org_id": byID(func(p *directory.Project) ident.ID { return p.Org }),
		},
		id:    func(p *directory.Project) ident.ID { return p.ID },
		owner: func(p *directory.Project) owner { return owner{p.Org, p.ID} },
		all:   d.AllProjects, get: d.Project, view: showProject,
		create: withoutSecret(d.CreateProject), update: d.UpdateProject, remove: d.DeleteProject,
	}
}

func members(d *directory.Directory) *collection[directory.Member] {
	return &collection[directory.Member]{
		path: "/admin/members", noun: "member", kind: "member",
		createOnly: []string{"org_id", "email"},
		editable:   []string{"role", "project_ids"},
		filters: map[string]func(*directory.Member, string) bool{
			"org_id": byID(func(m *directory.Member) ident.ID { return m.Org }),
			"email":  func(m *directory.Member, email string) bool { return m.Email == lowerASCII(email) },
		},
		id:    func(m *directory.Member) ident.ID { return m.ID },
		owner: func(m *directory.Member) owner { return owner{org: m.Org} },
		all:   d.AllMembers, get: d.Member, view: asStored[directory.Member],
		create: withoutSecret(d.CreateMember), update: d.UpdateMember, remove: d.DeleteMember,
	}
}

// lowerASCII lowers only the letters A to Z. Lowering all would let one address pass for another,
// since the Kelvin sign becomes a k.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, text)
}

func keys(d *directory.Directory) *collection[directory.Credential] {
	c := credentials(d, (*directory.Credential).IsKey)
	c.path, c.noun, c.kind, c.create = "/admin/keys", "key", "key", d.CreateKey
	c.createOnly = []string{"project_id", "name", "access", "member_id"}
	c.owner = func(key *directory.Credential) owner {
		o := ownerOfProject(d, key.Project)
		if !key.Member.IsZero() { // It may reach all that its member does.
			o.project = ident.ID{}
		}
		return o
	}
	c.view = func(key *directory.Credential, secret string) any {
		return keyView{viewOf(d, key), key.Project, key.Access, wire.OrNull(key.Member), secret}
	}
	return c
}

func accounts(d *directory.Directory) *collection[directory.Credential] {
	c := credentials(d, func(c *directory.Credential) bool { return c.Access == directory.Account })
	c.path, c.noun, c.kind = "/admin/service-accounts", "service account", "service_account"
	c.create, c.update = d.CreateAccount, d.UpdateCredential
	c.createOnly, c.editable = []string{"org_id"}, []string{"name", "scopes", "project_ids"}
	c.nonNullable, c.defaults.Scopes = []string{"scopes", "project_ids"}, directory.AllScopes
	c.view = func(account *directory.Credential, secret string) any {
		return accountView{viewOf(d, account), account.Scopes, account.Projects, secret}
	}
	return c
}

// credentials returns the part of a collection that keys, service accounts and grants share. None
// sees the others' records.
func credentials(d *directory.Directory, belongs func(*directory.Credential) bool) *collection[directory.Credential] {
	return &collection[directory.Credential]{
		filters: map[string]func(*directory.Credential, string) bool{
			"org_id":    byID(func(c *directory.Credential) ident.ID { return c.Org }),
			"member_id": byID(func(c *directory.Credential) ident.ID { return c.Member }),
			"project_id": func(c *directory.Credential, text string) bool {
				id, _ := ident.Parse(text)
				project, ok := d.Project(id)
				return ok && c.Allows(project)
			},
		},
		id:    func(c *directory.Credential) ident.ID { return c.ID },
		owner: func(c *directory.Credential) owner { return owner{c.Org, c.Project} },
		all: func() []*directory.Credential {
			return slices.DeleteFunc(d.AllCredentials(), func(c *directory.Credential) bool { return !belongs(c) })
		},
		get: func(id ident.ID) (*directory.Credential, bool) {
			c, ok := d.Credential(id)
			return c, ok && belongs(c)
		},
		remove: d.DeleteCredential,
	}
}

// credentialView is the public form of a credential, which leaves out the digest.
type credentialView struct {
	ID         ident.ID   `json:"id"`
	Org        ident.ID   `json:"org_id"`
	Name       string     `json:"name"`
	CreatedAt  wire.Time  `json:"created_at"`
	LastUsedAt *wire.Time `json:"last_used_at"`
}

type keyView struct {
	credentialView

	Project ident.ID         `json:"project_id"`
	Access  directory.Access `json:"access"`
	Member  *ident.ID        `json:"member_id"`
	Key     string           `json:"key,omitzero"`
}

type accountView struct {
	credentialView

	Scopes   directory.Scopes `json:"scopes"`
	Projects *[]ident.ID      `json:"project_ids"`
	Token    string           `json:"token,omitzero"`
}

func viewOf(d *directory.Directory, c *directory.Credential) credentialView {
	view := credentialView{ID: c.ID, Org: c.Org, Name: c.Name, CreatedAt: c.CreatedAt}
	if at, used := d.LastUse(c); used {
		view.LastUsedAt = &at
	}
	return view
}

// showProject returns a project's public form, which leaves out its Expiry since that is not a
// setting.
func showProject(record *directory.Project, _ string) any {
	shown := *record
	shown.Expiry = directory.Expiry{}
	return &shown
}

// asStored is the view of a record that is public as it is.
func asStored[T any](record *T, _ string) any { return record }

// withoutSecret adapts the create function of a record that has no secret.
func withoutSecret[T any](create func(context.Context, T) (*T, error)) func(context.Context, T) (*T, string, error) {
	return func(ctx context.Context, record T) (*T, string, error) {
		made, err := create(ctx, record)
		return made, "", err
	}
}
