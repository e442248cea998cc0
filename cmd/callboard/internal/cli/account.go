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

func (accountCommands) ProvideKind() kind {
	return kind{Collection: client.Accounts, secret: "token", columns: []column{
		idColumn, nameColumn, orgColumn,
		{heading: "scopes", field: "scopes"},
		{heading: "projects", field: "project_ids", refersTo: client.Projects, null: "all"},
		lastUseColumn,
	}}
}

// grants are text and not lists, so that an empty flag differs from an absent one.
type grants struct {
	Scopes   *string `env:"-" placeholder:"SCOPE,..." help:"Any of traces:read, analytics:read, detections:read and incidents:read. A new account has all."`
	Projects *string `env:"-" xor:"projects" placeholder:"NAME,..." help:"The projects that it may read. A new account has all of its organization's."`
}

func (g grants) add(ctx context.Context, o *operator, named scope, fields client.Fields) (err error) {
	if g.Scopes != nil {
		fields["scopes"] = splitList(*g.Scopes)
	}
	if g.Projects == nil {
		return nil
	}
	projects := splitList(*g.Projects)
	for i, name := range projects {
		if projects[i], err = o.find(ctx, client.Projects, name, named); err != nil {
			return err
		}
	}
	fields["project_ids"] = projects
	return nil
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

type accountCreate struct {
	Name string `arg:"" help:"Its name."`
	orgFlag
	grants
}

func (c accountCreate) Run(ctx context.Context, o *operator, k kind) error {
	fields := client.Fields{"name": c.Name}
	if err := c.add(ctx, o, c.scope(), fields); err != nil {
		return err
	}
	return o.createInOrg(ctx, k, c.Org, fields)
}

type accountUpdate struct {
	existing
	orgFlag
	renameFlag
	grants
	AllProjects bool `env:"-" xor:"projects" help:"Let it read every project of its organization, future ones too."`
}

func (c accountUpdate) Run(ctx context.Context, o *operator, k kind) error {
	fields := c.renamed(client.Fields{})
	if err := c.add(ctx, o, c.scope(), fields); err != nil {
		return err
	}
	if c.AllProjects {
		fields["project_ids"] = nil
	}
	return o.update(ctx, k, c.Name, c.scope(), fields)
}
