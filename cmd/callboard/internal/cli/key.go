package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type keyCommands struct {
	adminFlags

	Create keyCreate `cmd:"" help:"Create a key, and show it once." example:"key create laptop --project shop"`
	List   keyList   `cmd:"" help:"List the keys, with their last use." example:"key list --project shop"`
	Delete keyDelete `cmd:"" help:"Delete a key, which closes its sessions." example:"key delete laptop"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (keyCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Keys, secretField: "key", columns: []column{
		idColumn, nameColumn,
		{heading: "project", field: "project_id", refersTo: client.Projects},
		orgColumn,
		{heading: "access", field: "access"},
		lastUseColumn,
	}}
}

type projectFlags struct {
	orgFlag

	Project string `placeholder:"NAME" help:"The project, by name or id. Needed only to tell several apart."`
}

func (f projectFlags) scope() ownerNames { return ownerNames{f.Org, f.Project} }

type keyCreate struct {
	Name string `arg:"" optional:"" help:"A name that says who holds it."`
	projectFlags
	Access string `enum:"full,ingest" default:"full" env:"-" help:"full, or ingest for a key that may only send data."`
}

func (c keyCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	project, err := admin.resolveID(ctx, client.Projects, c.Project, c.orgFlag.scope())
	if err != nil {
		return err
	}
	return admin.create(ctx, k, client.Fields{"project_id": project, "name": c.Name, "access": c.Access})
}

type keyList struct{ projectFlags }

func (c keyList) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.list(ctx, k, c.scope())
}

type keyDelete struct {
	nameArg
	projectFlags
}

func (c keyDelete) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.delete(ctx, k, c.Name, c.scope(), confirmFlag{})
}
