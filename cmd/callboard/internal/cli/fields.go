package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

// serverDefault, as a flag's value, clears a record's own setting.
const serverDefault = "default"

// limitValue is the value of a flag that takes a number or serverDefault.
type limitValue struct {
	given bool
	value *int64
}

func (l *limitValue) UnmarshalText(text []byte) error {
	l.given = true
	if string(text) == serverDefault {
		return nil
	}
	value, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("expected a whole number or %q", serverDefault)
	}
	l.value = &value
	return nil
}

// withLimits adds the limits that were given.
func withLimits(fields client.Fields, limits map[string]limitValue) client.Fields {
	given := client.Fields{}
	for name, l := range limits {
		if l.given {
			given[name] = l.value
		}
	}
	if len(given) > 0 {
		fields["limits"] = given
	}
	return fields
}

// setIfGiven sets a field if its flag was given.
func setIfGiven[T any](fields client.Fields, name string, flag *T) {
	if flag != nil {
		fields[name] = *flag
	}
}

type orgFlag struct {
	Org string `placeholder:"NAME" help:"The organization, by name or id. Needed only to tell several apart."`
}

func (f orgFlag) scope() ownerNames { return ownerNames{org: f.Org} }

type renameFlag struct {
	NewName *string `name:"name" env:"-" placeholder:"NAME" help:"A new name."`
}

// withNewName adds the new name, if one was given.
func (f renameFlag) withNewName(fields client.Fields) client.Fields {
	setIfGiven(fields, "name", f.NewName)
	return fields
}

// projectsFlag limits a member or a service account to some projects. Like other flags that take a
// list, it is a string, so that an empty flag differs from an absent one.
type projectsFlag struct {
	Projects *string `env:"-" xor:"projects" placeholder:"NAME,..." help:"Its projects. A new one has all of its organization's."`
}

// add adds the ids of the projects to fields, if the flag was given.
func (f projectsFlag) add(ctx context.Context, admin *adminClient, named ownerNames, fields client.Fields) (err error) {
	if f.Projects == nil {
		return nil
	}
	projects := splitList(*f.Projects)
	for i, name := range projects {
		if projects[i], err = admin.resolveID(ctx, client.Projects, name, named); err != nil {
			return err
		}
	}
	fields["project_ids"] = projects
	return nil
}

type allProjectsFlag struct {
	AllProjects bool `env:"-" xor:"projects" help:"Give it every project of its organization, future ones too."`
}

// withAllProjects lifts the limit on projects, if the flag was given.
func (f allProjectsFlag) withAllProjects(fields client.Fields) client.Fields {
	if f.AllProjects {
		fields["project_ids"] = nil
	}
	return fields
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

// listInOrg is the list command for any resource that an organization owns.
type listInOrg struct{ orgFlag }

func (c listInOrg) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.list(ctx, k, c.scope())
}

// deleteInOrg is the delete command for a resource that an organization owns and that needs no
// confirmation.
type deleteInOrg struct {
	nameArg
	orgFlag
}

func (c deleteInOrg) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.delete(ctx, k, c.Name, c.scope(), confirmFlag{})
}

type projectFlags struct {
	orgFlag

	Project string `placeholder:"NAME" help:"The project, by name or id. Needed only to tell several apart."`
}

func (f projectFlags) scope() ownerNames { return ownerNames{f.Org, f.Project} }

// listInProject and deleteInProject are the commands for any resource that a project owns.
type listInProject struct{ projectFlags }

func (c listInProject) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.list(ctx, k, c.scope())
}

type deleteInProject struct {
	nameArg
	projectFlags
}

func (c deleteInProject) Run(ctx context.Context, admin *adminClient, k resourceKind) error {
	return admin.delete(ctx, k, c.Name, c.scope(), confirmFlag{})
}
