// Package directory keeps organizations, projects, credentials, members and alerts: in
// the store, and in memory for the request path. A record that it hands out is
// never changed; an edit replaces it. It imports persistence, audit and protocol.
package directory

import (
	"context"
	"errors"
	"time"

	"github.com/callboard/callboard/persistence/audit"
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

// record is what the kinds of record have in common.
type record interface {
	identity() (ident.ID, wire.Time)
	// asChange returns the Change that names the record, or zero if watchers are not told.
	asChange() Change
	// asSubject names the record for the audit log.
	asSubject() audit.Subject
}

func (o Org) identity() (ident.ID, wire.Time) { return o.ID, o.CreatedAt }
func (o Org) asChange() Change                { return Change{Org: o.ID} }
func (o Org) asSubject() audit.Subject {
	return audit.Subject{Org: o.ID, Target: o.ID.String(), TargetName: o.Name}
}

func (p Project) identity() (ident.ID, wire.Time) { return p.ID, p.CreatedAt }
func (p Project) asChange() Change                { return Change{Org: p.Org, Project: p.ID} }
func (p Project) asSubject() audit.Subject {
	return audit.Subject{Org: p.Org, Project: p.ID, Target: p.ID.String(), TargetName: p.Name}
}

type idempotencyKey struct{}

// WithIdempotencyKey returns a context under which a Create method gives its record an id that
// follows from the key. Repeating the call then returns the first record and ErrRepeated. An
// organization is placed in the key's slot.
func WithIdempotencyKey(ctx context.Context, key ident.ID) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}

// ErrRepeated means that an earlier call with the same idempotency key has made the record.
var ErrRepeated = errors.New("the record has been created already")

// newIdentity returns the id and the creation time of a new record. The time has only the
// precision that is stored, so that a restart changes no order.
func newIdentity(ctx context.Context, slot ident.Slot) (ident.ID, wire.Time) {
	id := ident.New(slot)
	if key, given := ctx.Value(idempotencyKey{}).(ident.ID); given {
		id = ident.Derive(ident.Root(slot), key.String())
	}
	return id, wire.At(time.Now().Truncate(time.Millisecond))
}
