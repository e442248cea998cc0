package cli

import (
	"context"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

type projectCommands struct {
	adminFlags

	Create projectCreate `cmd:"" help:"Create a project." example:"project create shop --repo acme/shop"`
	List   listInOrg     `cmd:"" help:"List the projects." example:"project list --org acme"`
	Update projectUpdate `cmd:"" help:"Change a project's settings or limits." example:"project update shop --calls-per-minute 600"`
	Delete projectDelete `cmd:"" help:"Delete a project, with its keys, alerts and traces." example:"project delete shop"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (projectCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Projects, deleteWarning: "its keys, its alerts and all its traces", columns: []column{
		idColumn, nameColumn, orgColumn,
		{heading: "repo", field: "repo"},
		{heading: "tier", field: "tier"},
		{heading: "archived", field: "is_archived"},
		{heading: "retention", field: "retention"},
		limitsColumn,
	}}
}

type projectSettings struct {
	Repo           *string    `env:"-" placeholder:"OWNER/NAME" help:"The repository of the traced code."`
	Tier           *string    `env:"-" placeholder:"TIER" help:"A label that whoami reports."`
	Archived       *bool      `env:"-" negatable:"" help:"An archived project can be read, and refuses writes."`
	Retention      *string    `env:"-" placeholder:"DURATION" help:"How long traces are kept: such as 30d, 0 for ever, or 'default'."`
	Sessions       limitValue `env:"-" placeholder:"N" help:"Sessions open at once, or 'default'."`
	CallsPerMinute limitValue `env:"-" placeholder:"N" help:"Tool calls in any 60 seconds, or 'default'."`
	StorageBytes   limitValue `env:"-" placeholder:"N" help:"Bytes stored, or 'default' for no limit."`
}

func (s projectSettings) add(fields client.Fields) client.Fields {
	setIfGiven(fields, "repo", s.Repo)
	setIfGiven(fields, "tier", s.Tier)
	setIfGiven(fields, "is_archived", s.Archived)
	setIfGiven(fields, "retention", s.Retention)
	if fields["retention"] == serverDefault {
		fields["retention"] = nil
	}
	return withLimits(fields, map[string]limitValue{"sessions": s.Sessions, "calls_per_minute": s.CallsPerMinute, "storage_bytes": s.StorageBytes})
}

type projectCreate struct {
	Name string `arg:"" help:"Its name."`
	orgFlag
	projectSettings
}

func (c projectCreate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.createInOrg(ctx, k, c.Org, c.add(client.Fields{"name": c.Name}))
}

type projectUpdate struct {
	nameArg
	orgFlag
	renameFlag
	projectSettings
}

func (c projectUpdate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.update(ctx, k, c.Name, c.scope(), c.withNewName(c.add(client.Fields{})))
}

type projectDelete struct {
	nameArg
	orgFlag
	confirmFlag
}

func (c projectDelete) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.delete(ctx, k, c.Name, c.scope(), c.confirmFlag)
}
