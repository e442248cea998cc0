// Package audit keeps each organization's log of who changed what. An entry is written in the
// commit that makes the change, so neither is ever stored without the other. It imports
// persistence and protocol.
//
// The code that knows the actor calls [Begin], and the code that builds the commit calls [Record].
// Background work has no actor in its context, so it is not recorded.
package audit

import (
	"cmp"
	"context"
	"encoding/hex"
	"sync/atomic"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Entry is one change, sign-in or export. It never holds trace text or a secret.
type Entry struct {
	// ID sorts in the order of the log, the newest entry first.
	ID     string    `json:"id"`
	Time   wire.Time `json:"time"`
	Actor  Actor     `json:"actor"`
	Action string    `json:"action"`
	Subject
	// Fields are the settings that an admin request gave.
	Fields map[string]wire.Raw `json:"fields,omitzero"`
}

// Subject is what an action was done to.
type Subject struct {
	// Org is zero for an action on the whole server, such as a backup.
	Org     ident.ID `json:"org_id,omitzero"`
	Project ident.ID `json:"project_id,omitzero"`
	// Target is usually an id. TargetName keeps the entry readable after the target is deleted.
	Target     string `json:"target"`
	TargetName string `json:"target_name,omitzero"`
}

// Actor is who did something.
type Actor struct {
	// Kind is one of the constants below, and ID is that of the member or the credential.
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// Email is a member's, and Name is a credential's.
	Email string `json:"email,omitzero"`
	Name  string `json:"name,omitzero"`
	// Credential is the key, grant or sign-in that a member used.
	Credential ident.ID `json:"credential_id,omitzero"`
	// ClaimedEmail is the user_email that a caller gave without proof.
	ClaimedEmail string `json:"claimed_email,omitzero"`
}

// The kinds of actor.
const (
	Member         = "member"
	Key            = "key"
	ServiceAccount = "service_account"
	Grant          = "grant"
	AdminToken     = "admin_token"
)

// Operator is the actor of whatever is done with the admin token.
var Operator = Actor{Kind: AdminToken, ID: AdminToken}

type draftKey struct{}

// Begin returns a context whose commits are recorded, each as a copy of the draft. The context
// must be used by one goroutine at a time.
func Begin(ctx context.Context, draft Entry) context.Context {
	return context.WithValue(ctx, draftKey{}, &draft)
}

// Begun reports whether a context's commits are recorded.
func Begun(ctx context.Context) bool { return ctx.Value(draftKey{}) != nil }

// Amend changes the context's draft, if it has one.
func Amend(ctx context.Context, change func(draft *Entry)) {
	if draft, ok := ctx.Value(draftKey{}).(*Entry); ok {
		change(draft)
	}
}

// Record adds the context's draft, if it has one, to a batch. What is set in subject replaces
// the draft's own.
func Record(ctx context.Context, b *persistence.Batch, subject Subject) {
	draft, ok := ctx.Value(draftKey{}).(*Entry)
	if !ok {
		return
	}
	entry := *draft
	entry.Subject = Subject{cmp.Or(subject.Org, draft.Org), cmp.Or(subject.Project, draft.Project), subject.Target, subject.TargetName}
	entry.Time = uniqueNow()
	slot := entry.Org.Slot()
	if entry.Org.IsZero() {
		slot = b.Shard().FirstSlot()
	}
	newestFirst := persistence.Number(^uint64(entry.Time))
	entry.ID = hex.EncodeToString(newestFirst)
	b.PutAuditEntry(persistence.AuditLog.Key(ident.Root(slot), entry.Org[:], newestFirst), entry)
}

var lastTime atomic.Int64

// uniqueNow returns the time, made later than that of this process's previous entry.
func uniqueNow() wire.Time {
	for {
		last := lastTime.Load()
		next := max(int64(wire.Now()), last+1)
		if lastTime.CompareAndSwap(last, next) {
			return wire.Time(next)
		}
	}
}

// Prefix returns the prefix of the keys of an organization's log.
func Prefix(org ident.ID) persistence.Key { return persistence.AuditLog.RootKey(org) }
