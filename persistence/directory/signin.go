package directory

import (
	"context"
	"time"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// SignInLifetime is how long a sign-in to the console lasts.
	SignInLifetime = 12 * time.Hour
	// ReplayWindow is how long an ended sign-in is remembered, so that whatever made it cannot
	// make it again.
	ReplayWindow = 10 * time.Minute
	// maxExpiring is how many sign-ins, and how many grants, one member or key has in a shard. One
	// more ends the oldest.
	maxExpiring = 256
)

// CreateSignIn stores a sign-in of c.Member, of the key c.Parent, of both, or else of the operator.
// The caller chooses c.Digest, and each can be used only once.
func (d *Directory) CreateSignIn(ctx context.Context, c Credential) (*Credential, error) {
	c.Access = SignIn
	return d.createExpiring(ctx, &c, SignInLifetime)
}

// EndSignIn makes a sign-in expire now.
func (d *Directory) EndSignIn(ctx context.Context, id ident.ID) error {
	_, err := d.UpdateCredential(ctx, id, func(c *Credential) error {
		c.ExpiresAt = wire.Now().Add(-time.Millisecond)
		return nil
	})
	return err
}

// createExpiring stores a sign-in or a grant. The same commit deletes the shard's expired ones.
func (d *Directory) createExpiring(ctx context.Context, c *Credential, lifetime time.Duration) (*Credential, error) {
	c.ID, c.CreatedAt = newIdentity(ctx, c.Digest.Slot)
	c.ExpiresAt = c.CreatedAt.Add(lifetime)
	return c, d.commit(ctx, c.Digest.Slot, func(e *edit) error {
		if e.shard.secrets[c.Digest] != nil {
			return fault.New(fault.Conflict, "This sign-in has been used already. Sign in again.")
		}
		var siblings []*Credential
		for _, other := range e.shard.credentials {
			switch {
			case other.ExpiresAt != 0 && other.ExpiresAt.Add(ReplayWindow) < c.CreatedAt:
				dropCredential(e, other)
			case other.Access == c.Access && other.Org == c.Org && other.Member == c.Member && other.Parent == c.Parent:
				siblings = append(siblings, other)
			}
		}
		if len(siblings) >= maxExpiring {
			dropCredential(e, oldestFirst(siblings)[0])
		}
		return credentials.save(ctx, e, c)
	})
}
