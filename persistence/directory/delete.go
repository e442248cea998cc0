package directory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/protocol/ident"
)

// DeleteOrg deletes an organization and all that it owns.
func (d *Directory) DeleteOrg(ctx context.Context, id ident.ID) error {
	return orgs.remove(ctx, d, id, func(e *edit, org *Org) {
		for _, credential := range credentials.where(e.shard, func(c *Credential) bool { return c.Org == id }) {
			dropCredential(e, credential)
		}
		for _, member := range members.where(e.shard, func(m *Member) bool { return m.Org == id }) {
			members.drop(e, member)
		}
		for _, project := range projects.where(e.shard, func(p *Project) bool { return p.Org == id }) {
			dropProject(e, project)
		}
		orgs.drop(e, org)
	})
}

// DeleteProject deletes a project and its keys, and takes it off the lists of
// service accounts. Its data is erased once the watchers have returned: by then
// they must have stopped all that writes it.
func (d *Directory) DeleteProject(ctx context.Context, id ident.ID) error {
	return projects.remove(ctx, d, id, func(e *edit, project *Project) {
		for _, credential := range credentials.where(e.shard, func(c *Credential) bool { return c.Allows(project) }) {
			if credential.Access != Account {
				dropCredential(e, credential)
			} else if credential.Projects != nil {
				account := *credential
				account.Projects = new(slices.DeleteFunc(slices.Clone(*account.Projects), func(p ident.ID) bool { return p == id }))
				credentials.put(e, &account)
			}
		}
		dropProject(e, project)
	})
}

// DeleteCredential deletes a key or a service account.
func (d *Directory) DeleteCredential(ctx context.Context, id ident.ID) error {
	return credentials.remove(ctx, d, id, dropCredential)
}

// DeleteMember deletes a member.
func (d *Directory) DeleteMember(ctx context.Context, id ident.ID) error {
	return members.remove(ctx, d, id, members.drop)
}

func dropCredential(e *edit, credential *Credential) {
	credentials.drop(e, credential)
	e.batch.Delete(persistence.LastUses.RootKey(credential.ID))
	e.afterCommit(func() { delete(e.shard.secrets, credential.Digest) })
}

// dropProject deletes a project's record and writes an erasure marker, which stays until the
// project's data has left the disk.
func dropProject(e *edit, project *Project) {
	projects.drop(e, project)
	e.batch.Put(persistence.Erasures.RootKey(project.ID), project.ID)
	e.erased = append(e.erased, project.ID)
}

// erase deletes the data of marked projects of one shard, and compacts it away
// in the background.
func (d *Directory) erase(ctx context.Context, marked []ident.ID) error {
	if len(marked) == 0 {
		return nil
	}
	forEach := func(ctx context.Context, write func(*persistence.Batch, ident.ID)) error {
		return d.store.Update(ctx, marked[0].Slot().Shard(), func(b *persistence.Batch) error {
			for _, project := range marked {
				write(b, project)
			}
			return nil
		})
	}
	err := forEach(ctx, func(b *persistence.Batch, project ident.ID) { b.DeletePrefix(persistence.TenantKey(project)) })
	if err != nil {
		return err
	}
	d.background(func(ctx context.Context) error {
		if err := d.purge(ctx, marked); err != nil {
			return err
		}
		return forEach(ctx, func(b *persistence.Batch, project ident.ID) { b.Delete(persistence.Erasures.RootKey(project)) })
	})
	return nil
}

// purge takes deleted projects off the disk. While there is no room to, it tries again
// after longer and longer pauses.
func (d *Directory) purge(ctx context.Context, deleted []ident.ID) error {
	var ranges []persistence.Range
	for _, project := range deleted {
		ranges = append(ranges, persistence.TenantKey(project).Range())
	}
	var retry backoff.Backoff
	for {
		if err := d.store.PurgeRanges(ctx, ranges...); !errors.Is(err, persistence.ErrNoSpace) {
			return err
		}
		if err := retry.Sleep(ctx, time.Second, time.Minute); err != nil {
			return err
		}
	}
}
