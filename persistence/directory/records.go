// Package directory keeps organizations, projects, credentials and members: in
// the store, and in memory for the request path. A record that it hands out is
// never changed; an edit replaces it. It imports persistence and protocol.
package directory

import (
	"slices"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Limits override the server's own. Nil keeps the server's value.
type Limits struct {
	Sessions       *int   `json:"sessions,omitzero"`
	CallsPerMinute *int   `json:"calls_per_minute,omitzero"`
	StorageBytes   *int64 `json:"storage_bytes,omitzero"`
}

// Org is an organization. Its id decides the slot of all that it owns.
type Org struct {
	ID        ident.ID  `json:"id"`
	Name      string    `json:"name"`
	Limits    Limits    `json:"limits"`
	CreatedAt wire.Time `json:"created_at"`
}

// Project is the tenant that owns traces.
type Project struct {
	ID       ident.ID `json:"id"`
	Org      ident.ID `json:"org_id"`
	Name     string   `json:"name"`
	Repo     string   `json:"repo"`
	Tier     string   `json:"tier"`
	Archived bool     `json:"is_archived"`
	// Retention is nil for the server's own, and zero to keep everything.
	Retention *Duration `json:"retention,omitzero"`
	Expiry    Expiry    `json:"expiry,omitzero"`
	Limits    Limits    `json:"limits"`
	CreatedAt wire.Time `json:"created_at"`
}

// Member is a person who may sign an organization's fixes.
type Member struct {
	ID  ident.ID `json:"id"`
	Org ident.ID `json:"org_id"`
	// Email is in lower case, and unique within the organization.
	Email     string    `json:"email"`
	CreatedAt wire.Time `json:"created_at"`
}

// Access is what a credential is for.
type Access string

// The kinds of credential.
const (
	Full    Access = "full"    // A project key for MCP and ingest.
	Ingest  Access = "ingest"  // A project key that may only send data.
	Account Access = "account" // A service account of an organization.
)

// Credential is a project key or a service account. Its secret is never stored.
type Credential struct {
	ID     ident.ID `json:"id"`
	Org    ident.ID `json:"org_id"`
	Name   string   `json:"name"`
	Access Access   `json:"access"`
	// Project is set on keys only.
	Project ident.ID `json:"project_id,omitzero"`
	// Scopes and Projects are set on service accounts only. A nil Projects means
	// every project of the organization, and an empty one means none.
	Scopes    Scopes      `json:"scopes,omitzero"`
	Projects  *[]ident.ID `json:"project_ids,omitzero"`
	Digest    Digest      `json:"digest"`
	CreatedAt wire.Time   `json:"created_at"`
}

// Allows reports whether the credential may act in the project.
func (c *Credential) Allows(project *Project) bool {
	if c.Access != Account {
		return c.Project == project.ID
	}
	return c.Org == project.Org && (c.Projects == nil || slices.Contains(*c.Projects, project.ID))
}

// record is what the four kinds have in common.
type record interface {
	identity() (ident.ID, wire.Time)
	// asChange returns the Change that names the record, or zero if watchers are not told.
	asChange() Change
}

func (o Org) identity() (ident.ID, wire.Time)        { return o.ID, o.CreatedAt }
func (p Project) identity() (ident.ID, wire.Time)    { return p.ID, p.CreatedAt }
func (c Credential) identity() (ident.ID, wire.Time) { return c.ID, c.CreatedAt }
func (m Member) identity() (ident.ID, wire.Time)     { return m.ID, m.CreatedAt }

func (o Org) asChange() Change     { return Change{Org: o.ID} }
func (p Project) asChange() Change { return Change{Org: p.Org, Project: p.ID} }
func (Member) asChange() Change    { return Change{} }
func (c Credential) asChange() Change {
	return Change{Org: c.Org, Project: c.Project, Credential: c.ID}
}

// newIdentity returns the id and the creation time of a new record. The time has only the
// precision that is stored, so that a restart changes no order.
func newIdentity(slot ident.Slot) (ident.ID, wire.Time) {
	return ident.New(slot), wire.At(time.Now().Truncate(time.Millisecond))
}
