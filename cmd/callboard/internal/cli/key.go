package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type keyCommands struct {
	adminFlags

	Create keyCreate       `cmd:"" help:"Create a key, and show it once." example:"key create laptop --project shop"`
	List   listInProject   `cmd:"" help:"List the keys, with their last use." example:"key list --project shop"`
	Delete deleteInProject `cmd:"" help:"Delete a key, which closes its sessions." example:"key delete laptop"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (keyCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Keys, secretField: "key", columns: []column{
		idColumn, nameColumn,
		projectColumn,
		orgColumn,
		{heading: "access", field: "access"},
		{heading: "member", field: "member_id", refersTo: client.Members},
		lastUseColumn,
	}}
}

type keyCreate struct {
	Name string `arg:"" optional:"" help:"A name that says who holds it."`
	projectFlags
	Access string `enum:"full,ingest" default:"full" env:"-" help:"full, or ingest for a key that may only send data."`
	Member string `env:"-" placeholder:"EMAIL" help:"Make a personal key, which acts as this member."`
}

func (c keyCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	project, err := admin.resolveID(ctx, client.Projects, c.Project, c.orgFlag.scope())
	if err != nil {
		return err
	}
	fields := client.Fields{"project_id": project, "name": c.Name, "access": c.Access}
	if c.Member != "" {
		// One address may be a member of several organizations.
		record, err := admin.Get(ctx, client.Projects, project)
		if err != nil {
			return err
		}
		if fields["member_id"], err = admin.Resolve(ctx, client.Members, c.Member, client.OwnerFilter{Org: record.Get("org_id").Str}); err != nil {
			return err
		}
	}
	return admin.create(ctx, k, fields)
}
