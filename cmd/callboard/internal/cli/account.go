package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type accountCommands struct {
	adminFlags

	Create accountCreate `cmd:"" help:"Create a service account, and show its token once." example:"service-account create ci --scopes traces:read --projects shop"`
	List   listInOrg     `cmd:"" help:"List the service accounts, with their last use." example:"service-account list --org acme"`
	Update accountUpdate `cmd:"" help:"Change what a service account may read." example:"service-account update ci --all-projects"`
	Delete deleteInOrg   `cmd:"" help:"Delete a service account, which closes its sessions." example:"service-account delete ci"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (accountCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Accounts, secretField: "token", columns: []column{
		idColumn, nameColumn, orgColumn,
		{heading: "scopes", field: "scopes"},
		projectsColumn,
		lastUseColumn,
	}}
}

// accountSettings say what a service account may read.
type accountSettings struct {
	Scopes *string `env:"-" placeholder:"SCOPE,..." help:"Any of traces:read, analytics:read, detections:read and incidents:read. A new account has all."`
	projectsFlag
}

func (s accountSettings) add(ctx context.Context, admin *adminClient, named ownerNames, fields client.Fields) error {
	if s.Scopes != nil {
		fields["scopes"] = splitList(*s.Scopes)
	}
	return s.projectsFlag.add(ctx, admin, named, fields)
}

type accountCreate struct {
	Name string `arg:"" help:"Its name."`
	orgFlag
	accountSettings
}

func (c accountCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields := client.Fields{"name": c.Name}
	if err := c.add(ctx, admin, c.scope(), fields); err != nil {
		return err
	}
	return admin.createInOrg(ctx, k, c.Org, fields)
}

type accountUpdate struct {
	nameArg
	orgFlag
	renameFlag
	accountSettings
	allProjectsFlag
}

func (c accountUpdate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields := c.withAllProjects(c.withNewName(client.Fields{}))
	if err := c.add(ctx, admin, c.scope(), fields); err != nil {
		return err
	}
	return admin.update(ctx, k, c.Name, c.scope(), fields)
}
