package directory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/backoff"
	"github.com/callboard/callboard/protocol/ident"
)

// DeleteOrg deletes an organization and all that it owns. Its audit log keeps only the deletion.
func (d *Directory) DeleteOrg(ctx context.Context, id ident.ID) error {
	return orgs.remove(ctx, d, id, func(e *edit, org *Org) {
		dropCredentials(e, func(c *Credential) bool { return c.Org == id })
		for _, member := range members.where(e.shard, func(m *Member) bool { return m.Org == id }) {
			members.drop(e, member)
		}
		for _, project := range projects.where(e.shard, func(p *Project) bool { return p.Org == id }) {
			dropProject(e, project)
		}
		e.batch.DeletePrefix(audit.Prefix(id))
		orgs.drop(e, org)
	})
}

// DeleteProject deletes a project with its keys, grants and alerts, and takes it off the lists of
// service accounts and members. Its data is erased once the watchers have returned: by then
// they must have stopped all that writes it.
func (d *Directory) DeleteProject(ctx context.Context, id ident.ID) error {
	lists := func(list *[]ident.ID) bool { return list != nil && slices.Contains(*list, id) }
	without := func(list *[]ident.ID) *[]ident.ID {
		return new(slices.DeleteFunc(slices.Clone(*list), func(p ident.ID) bool { return p == id }))
	}
	return projects.remove(ctx, d, id, func(e *edit, project *Project) {
		dropCredentials(e, func(c *Credential) bool { return c.Project == id })
		for _, stored := range credentials.where(e.shard, func(c *Credential) bool { return lists(c.Projects) }) {
			account := *stored
			account.Projects = without(account.Projects)
			credentials.put(e, &account)
		}
		for _, stored := range members.where(e.shard, func(m *Member) bool { return lists(m.Projects) }) {
			member := *stored
			member.Projects = without(member.Projects)
			members.put(e, &member)
		}
		dropProject(e, project)
	})
}

// DeleteCredential deletes a credential, and the sign-ins and grants that came from it.
func (d *Directory) DeleteCredential(ctx context.Context, id ident.ID) error {
	return credentials.remove(ctx, d, id, func(e *edit, _ *Credential) {
		dropCredentials(e, func(c *Credential) bool { return c.ID == id })
	})
}

// DeleteMember deletes a member, with their keys, grants and sign-ins.
func (d *Directory) DeleteMember(ctx context.Context, id ident.ID) error {
	return members.remove(ctx, d, id, func(e *edit, member *Member) {
		dropCredentials(e, func(c *Credential) bool { return c.Member == id })
		members.drop(e, member)
	})
}

// dropCredentials drops the credentials that match, and those whose parent does.
func dropCredentials(e *edit, match func(*Credential) bool) {
	for _, c := range e.shard.credentials {
		if parent := e.shard.credentials[c.Parent]; match(c) || parent != nil && match(parent) {
			dropCredential(e, c)
		}
	}
}

func dropCredential(e *edit, credential *Credential) {
	credentials.drop(e, credential)
	e.batch.Delete(persistence.LastUses.RootKey(credential.ID))
	e.afterCommit(func() { e.shard.unindexSecret(credential) })
}

// dropProject deletes a project's record and its alerts, and writes an erasure marker, which stays until the
// project's data has left the disk.
func dropProject(e *edit, project *Project) {
	for _, alert := range alerts.where(e.shard, func(a *Alert) bool { return a.Project == project.ID }) {
		alerts.drop(e, alert)
	}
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
