package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type memberCommands struct {
	adminFlags

	Create memberCreate `cmd:"" help:"Add a member." example:"member create ann@example.com --role admin"`
	List   listInOrg    `cmd:"" help:"List the members." example:"member list --org acme"`
	Update memberUpdate `cmd:"" help:"Change a member's role or projects." example:"member update ann@example.com --role viewer"`
	Delete deleteInOrg  `cmd:"" help:"Remove a member, given by email or id. Their keys, grants and sign-ins end." example:"member delete ann@example.com"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (memberCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Members, columns: []column{idColumn, {heading: "email", field: "email"}, orgColumn, {heading: "role", field: "role"}, projectsColumn}}
}

type memberSettings struct {
	Role *string `env:"-" enum:"viewer,editor,admin" placeholder:"ROLE" help:"viewer, editor or admin. A new member is an editor."`
	projectsFlag
}

func (s memberSettings) add(ctx context.Context, admin *adminClient, named ownerNames, fields client.Fields) error {
	setIfGiven(fields, "role", s.Role)
	return s.projectsFlag.add(ctx, admin, named, fields)
}

type memberCreate struct {
	Email string `arg:"" help:"The member's email address."`
	orgFlag
	memberSettings
}

func (c memberCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields := client.Fields{"email": c.Email}
	if err := c.add(ctx, admin, c.scope(), fields); err != nil {
		return err
	}
	return admin.createInOrg(ctx, k, c.Org, fields)
}

type memberUpdate struct {
	Email string `arg:"" help:"The member's email address or id."`
	orgFlag
	memberSettings
	allProjectsFlag
}

func (c memberUpdate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields := c.withAllProjects(client.Fields{})
	if err := c.add(ctx, admin, c.scope(), fields); err != nil {
		return err
	}
	return admin.update(ctx, k, c.Email, c.scope(), fields)
}
