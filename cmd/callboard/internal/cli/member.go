package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type memberCommands struct {
	adminFlags

	Create memberCreate `cmd:"" help:"Add a member." example:"member create ann@example.com --org acme"`
	List   listInOrg    `cmd:"" help:"List the members." example:"member list --org acme"`
	Delete deleteInOrg  `cmd:"" help:"Remove a member, given by email or id." example:"member delete ann@example.com"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (memberCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Members, columns: []column{idColumn, {heading: "email", field: "email"}, orgColumn}}
}

type memberCreate struct {
	Email string `arg:"" help:"The member's email address."`
	orgFlag
}

func (c memberCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.createInOrg(ctx, k, c.Org, client.Fields{"email": c.Email})
}
