package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type orgCommands struct {
	adminFlags

	Create orgCreate `cmd:"" help:"Create an organization." example:"org create acme"`
	List   orgList   `cmd:"" help:"List the organizations." example:"org list --json"`
	Update orgUpdate `cmd:"" help:"Rename an organization, or change its limit." example:"org update acme --sessions 512"`
	Delete orgDelete `cmd:"" help:"Delete an organization and all that it owns." example:"org delete acme"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (orgCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Orgs, deleteWarning: "all its projects and their traces", columns: []column{idColumn, nameColumn, limitsColumn}}
}

type orgSettings struct {
	Sessions limitValue `env:"-" placeholder:"N" help:"Sessions open at once, or 'default' for the server's limit."`
}

func (s orgSettings) add(fields client.Fields) client.Fields {
	return withLimits(fields, map[string]limitValue{"sessions": s.Sessions})
}

type orgCreate struct {
	Name string `arg:"" help:"Its name."`
	orgSettings
}

func (c orgCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.create(ctx, k, c.add(client.Fields{"name": c.Name}))
}

type orgList struct{}

func (orgList) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.list(ctx, k, ownerNames{})
}

type orgUpdate struct {
	nameArg
	renameFlag
	orgSettings
}

func (c orgUpdate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.update(ctx, k, c.Name, ownerNames{}, c.withNewName(c.add(client.Fields{})))
}

type orgDelete struct {
	nameArg
	confirmFlag
}

func (c orgDelete) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.delete(ctx, k, c.Name, ownerNames{}, c.confirmFlag)
}
