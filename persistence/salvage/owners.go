package salvage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// repairOwners makes a placeholder for each project and organization of a slot whose record
// is lost, and returns all the slot's projects. A project whose organization no key names
// gets one to itself, since a guess could show it to another tenant.
func repairOwners(ctx context.Context, store *persistence.Store, slot ident.Slot, tenants map[ident.ID]bool) (projects []directory.Project, err error) {
	root := ident.Root(slot)
	err = store.Update(ctx, slot.Shard(), func(b *persistence.Batch) (err error) {
		projects, err = persistence.LoadAll[directory.Project](b, persistence.Projects.Key(root))
		credentials, credentialsErr := persistence.LoadAll[directory.Credential](b, persistence.Credentials.Key(root))
		members, membersErr := persistence.LoadAll[directory.Member](b, persistence.Members.Key(root))
		deleted, deletedErr := persistence.LoadAll[ident.ID](b, persistence.Erasures.Key(root))
		if err = errors.Join(err, credentialsErr, membersErr, deletedErr); err != nil {
			return err
		}

		orgs, orgOfLost := map[ident.ID]bool{}, map[ident.ID]ident.ID{}
		for tenant := range tenants {
			orgOfLost[tenant] = ident.ID{}
		}
		for _, credential := range credentials {
			orgs[credential.Org], orgOfLost[credential.Project] = true, credential.Org
		}
		for _, member := range members {
			orgs[member.Org] = true
		}
		for _, project := range projects {
			orgs[project.Org] = true
			delete(orgOfLost, project.ID)
		}
		maps.DeleteFunc(orgOfLost, func(id, _ ident.ID) bool { return id == root || id.IsZero() || slices.Contains(deleted, id) })

		for id, org := range orgOfLost {
			project := directory.Project{ID: id, Org: cmp.Or(org, ident.New(slot)), Name: placeholderName(id), Retention: new(directory.Duration), CreatedAt: wire.Now()}
			b.Put(persistence.Projects.Key(root, id[:]), project)
			projects, orgs[project.Org] = append(projects, project), true
		}
		delete(orgs, ident.ID{}) // That of the operator's sign-ins.
		for id := range orgs {
			known, err := persistence.Any(b, persistence.Orgs.Key(root, id[:]))
			if err != nil {
				return err
			}
			if !known {
				b.Put(persistence.Orgs.Key(root, id[:]), directory.Org{ID: id, Name: placeholderName(id), CreatedAt: wire.Now()})
			}
		}
		return nil
	})
	return projects, err
}

func placeholderName(id ident.ID) string { return "salvaged-" + id.String() }
