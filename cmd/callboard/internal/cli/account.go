package cli

import (
	"context"
	"strings"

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
		{heading: "projects", field: "project_ids", refersTo: client.Projects, nullText: "all"},
		lastUseColumn,
	}}
}

// grantFlags say what a service account may read. They are strings and not lists, so that an
// empty flag differs from an absent one.
type grantFlags struct {
	Scopes   *string `env:"-" placeholder:"SCOPE,..." help:"Any of traces:read, analytics:read, detections:read and incidents:read. A new account has all."`
	Projects *string `env:"-" xor:"projects" placeholder:"NAME,..." help:"The projects that it may read. A new account has all of its organization's."`
}

// add adds the given scopes and projects to fields, with project names resolved to ids.
func (g grantFlags) add(ctx context.Context, admin *adminClient, named ownerNames, fields client.Fields) (err error) {
	if g.Scopes != nil {
		fields["scopes"] = splitList(*g.Scopes)
	}
	if g.Projects == nil {
		return nil
	}
	projects := splitList(*g.Projects)
	for i, name := range projects {
		if projects[i], err = admin.resolveID(ctx, client.Projects, name, named); err != nil {
			return err
		}
	}
	fields["project_ids"] = projects
	return nil
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

type accountCreate struct {
	Name string `arg:"" help:"Its name."`
	orgFlag
	grantFlags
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
	grantFlags
	AllProjects bool `env:"-" xor:"projects" help:"Let it read every project of its organization, future ones too."`
}

func (c accountUpdate) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	fields := c.withNewName(client.Fields{})
	if err := c.add(ctx, admin, c.scope(), fields); err != nil {
		return err
	}
	if c.AllProjects {
		fields["project_ids"] = nil
	}
	return admin.update(ctx, k, c.Name, c.scope(), fields)
}
