package directory

import (
	"cmp"
	"context"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// CreateOrg stores a new organization. Like the other Create methods, it sets the
// id and the time itself, and keeps what the record points to.
func (d *Directory) CreateOrg(ctx context.Context, org Org) (*Org, error) {
	slot := ident.RandomSlot(d.ownedShards)
	if key, given := ctx.Value(idempotencyKey{}).(ident.ID); given {
		slot = key.Slot()
	}
	org.ID, org.CreatedAt = newIdentity(ctx, slot)
	return orgs.create(ctx, d, &org)
}

// CreateProject stores a new project of project.Org.
func (d *Directory) CreateProject(ctx context.Context, project Project) (*Project, error) {
	project.ID, project.CreatedAt = newIdentity(ctx, project.Org.Slot())
	return projects.create(ctx, d, &project)
}

// CreateMember stores a new member of member.Org, who is an editor unless it says otherwise.
func (d *Directory) CreateMember(ctx context.Context, member Member) (*Member, error) {
	member.ID, member.CreatedAt = newIdentity(ctx, member.Org.Slot())
	member.Role = cmp.Or(member.Role, Editor)
	return members.create(ctx, d, &member)
}

// CreateKey stores a new key of key.Project, with Full access unless it says
// otherwise. With key.Member it is a personal key. Its secret cannot be had again.
func (d *Directory) CreateKey(ctx context.Context, key Credential) (made *Credential, secret string, err error) {
	key = Credential{Project: key.Project, Name: key.Name, Member: key.Member, Access: cmp.Or(key.Access, Full)}
	if err := checkKeyAccess(key.Access); err != nil {
		return nil, "", err
	}
	return d.createCredential(ctx, &key, key.Project.Slot())
}

// CreateAccount stores a new service account of account.Org, with exactly the
// scopes given. Its secret cannot be had again.
func (d *Directory) CreateAccount(ctx context.Context, account Credential) (made *Credential, secret string, err error) {
	account.Access, account.Project = Account, ident.ID{}
	return d.createCredential(ctx, &account, account.Org.Slot())
}

func (d *Directory) createCredential(ctx context.Context, c *Credential, slot ident.Slot) (*Credential, string, error) {
	secret := c.issue(ctx, slot)
	made, err := credentials.create(ctx, d, c)
	if err != nil {
		return made, "", err
	}
	return made, secret, nil
}

// CreateFirst stores an organization, a project and a key, all of one name, in
// one commit. It first gives the secret to keep, so no crash leaves a key that
// nobody holds.
func (d *Directory) CreateFirst(ctx context.Context, name string, keep func(secret string) error) error {
	slot := ident.RandomSlot(d.ownedShards)
	org := &Org{Name: name}
	org.ID, org.CreatedAt = newIdentity(ctx, slot)
	project := &Project{Org: org.ID, Name: name, Tier: defaultTier}
	project.ID, project.CreatedAt = newIdentity(ctx, slot)
	key := &Credential{Org: org.ID, Project: project.ID, Name: name, Access: Full}
	if err := keep(key.issue(ctx, slot)); err != nil {
		return err
	}
	return d.commit(ctx, slot, func(e *edit) error {
		orgs.put(e, org)
		projects.put(e, project)
		credentials.put(e, key)
		e.batch.Put(persistence.FirstStart.Key(ident.Root(slot)), project.ID)
		e.afterCommit(func() { e.shard.first = project.ID })
		return nil
	})
}

// First returns the project that CreateFirst made, even if it has been deleted.
func (d *Directory) First() (project ident.ID, ok bool) {
	for number := range d.shards {
		s := &d.shards[number]
		s.mu.RLock()
		project = cmp.Or(project, s.first)
		s.mu.RUnlock()
	}
	return project, !project.IsZero()
}

// UpdateOrg stores what change makes of a copy of the organization. As with the
// other Update methods, change runs under a lock and must not write to the directory.
func (d *Directory) UpdateOrg(ctx context.Context, id ident.ID, change func(*Org) error) (*Org, error) {
	return orgs.update(ctx, d, id, change)
}

// UpdateProject stores what change makes of a copy of the project.
func (d *Directory) UpdateProject(ctx context.Context, id ident.ID, change func(*Project) error) (*Project, error) {
	return projects.update(ctx, d, id, change)
}

// UpdateMember stores what change makes of a copy of the member.
func (d *Directory) UpdateMember(ctx context.Context, id ident.ID, change func(*Member) error) (*Member, error) {
	return members.update(ctx, d, id, change)
}

// UpdateCredential stores what change makes of a copy of the credential. Its secret stays as it is.
func (d *Directory) UpdateCredential(ctx context.Context, id ident.ID, change func(*Credential) error) (*Credential, error) {
	return credentials.update(ctx, d, id, func(c *Credential) error {
		defer func(digest Digest) { c.Digest = digest }(c.Digest)
		return change(c)
	})
}
