package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/render"
)

// resourceKind describes how the commands show and delete one kind of admin record.
type resourceKind struct {
	*client.Collection

	columns []column
	// secretField is the field that is shown once, on creation.
	secretField string
	// deleteWarning says what else a deletion removes. If it is set, a user at a terminal is
	// asked to confirm.
	deleteWarning string
	// emptyText, if it is set, is printed for an empty list in place of how to create a record.
	emptyText string
}

// column is a column of a table of records.
type column struct {
	heading, field string
	// refersTo is set if the field holds ids, which are shown as names.
	refersTo *client.Collection
	// nullText is shown for a field that is null.
	nullText string
}

var (
	idColumn       = column{heading: "id", field: "id"}
	nameColumn     = column{heading: "name", field: "name"}
	orgColumn      = column{heading: "organization", field: "org_id", refersTo: client.Orgs}
	projectColumn  = column{heading: "project", field: "project_id", refersTo: client.Projects}
	projectsColumn = column{heading: "projects", field: "project_ids", refersTo: client.Projects, nullText: "all"}
	limitsColumn   = column{heading: "limits", field: "limits"}
	lastUseColumn  = column{heading: "last used", field: "last_used_at", nullText: "never"}
)

// ownerNames holds the organization and project that the flags name, each by name or id.
// Either may be empty.
type ownerNames struct{ org, project string }

// resolveOwners finds the ids of the owners that are named.
func (admin *adminClient) resolveOwners(ctx context.Context, named ownerNames) (within client.OwnerFilter, err error) {
	if named.org != "" {
		within.Org, err = admin.Resolve(ctx, client.Orgs, named.org, client.OwnerFilter{})
	}
	if err == nil && named.project != "" {
		within.Project, err = admin.Resolve(ctx, client.Projects, named.project, within)
	}
	return within, err
}

// resolveID returns the id of the record with the given name or id. For an empty name it
// returns the only record's.
func (admin *adminClient) resolveID(ctx context.Context, c *client.Collection, name string, named ownerNames) (id string, err error) {
	within, err := admin.resolveOwners(ctx, named)
	if err != nil {
		return "", err
	}
	return admin.Resolve(ctx, c, name, within)
}

// resolveRequiredID returns the id of the named record, and rejects an empty name: a record
// that is about to change is never chosen by default.
func (admin *adminClient) resolveRequiredID(ctx context.Context, k resourceKind, name string, named ownerNames) (id string, err error) {
	if strings.TrimSpace(name) == "" {
		return "", fmt.Errorf("the %s's name is empty: give a name or an id from `callboard %s list`", k.Noun, k.Command)
	}
	return admin.resolveID(ctx, k.Collection, name, named)
}

// create creates a record and prints it, with its secret if it has one.
func (admin *adminClient) create(ctx context.Context, k resourceKind, fields client.Fields) error {
	made, err := admin.Create(ctx, k.Collection, fields)
	if err != nil {
		return err
	}
	err = admin.printRecords(ctx, k, made, made)
	if k.secretField == "" || admin.JSON {
		return err
	}
	return errors.Join(err, admin.print(fmt.Sprintf("\nCopy the %s now. It is not shown again:\n%s\n", k.secretField, render.Cell(made.Get(k.secretField)))))
}

// createInOrg creates a record in the named organization, or in the only one. For a personal key the
// server knows which that is, and can say why an admin who cannot see it is refused.
func (admin *adminClient) createInOrg(ctx context.Context, k resourceKind, org string, fields client.Fields) (err error) {
	if org == "" && admin.UsesKey() {
		return admin.create(ctx, k, fields)
	}
	if fields["org_id"], err = admin.resolveID(ctx, client.Orgs, org, ownerNames{}); err != nil {
		return err
	}
	return admin.create(ctx, k, fields)
}

func (admin *adminClient) update(ctx context.Context, k resourceKind, name string, named ownerNames, fields client.Fields) error {
	if len(fields) == 0 {
		return fmt.Errorf("nothing to change: see `callboard %s update --help`", k.Command)
	}
	id, err := admin.resolveRequiredID(ctx, k, name, named)
	if err != nil {
		return err
	}
	changed, err := admin.Update(ctx, k.Collection, id, fields)
	if err != nil {
		return err
	}
	return admin.printRecords(ctx, k, changed, changed)
}

func (admin *adminClient) list(ctx context.Context, k resourceKind, named ownerNames) error {
	within, err := admin.resolveOwners(ctx, named)
	if err != nil {
		return err
	}
	listed, err := admin.List(ctx, k.Collection, within)
	if err != nil {
		return err
	}
	records := listed.Get("items").Array()
	if len(records) == 0 && !admin.JSON {
		return admin.print(cmp.Or(k.emptyText, fmt.Sprintf("No %ss. Make one with `callboard %s create`.", k.Noun, k.Command)) + "\n")
	}
	return admin.printRecords(ctx, k, listed, records...)
}

// nameArg is the argument of each update and delete command.
type nameArg struct {
	Name string `arg:"" help:"Its name or id."`
}

// confirmFlag skips the confirmation of a deletion that loses traces.
type confirmFlag struct {
	Yes bool `short:"y" env:"-" help:"Do not ask first."`
}

func (admin *adminClient) delete(ctx context.Context, k resourceKind, name string, named ownerNames, given confirmFlag) error {
	id, err := admin.resolveRequiredID(ctx, k, name, named)
	if err != nil {
		return err
	}
	if k.deleteWarning != "" && !given.Yes && isTerminal(admin.In) {
		fmt.Fprintf(admin.Err, "Delete the %s %q with %s? This cannot be undone. [y/N] ", k.Noun, name, k.deleteWarning)
		answer, _ := bufio.NewReader(admin.In).ReadString('\n') // No answer is a no.
		answer = strings.ToLower(strings.TrimSpace(answer))
		if answer != "y" && answer != "yes" {
			return errors.New("nothing was deleted")
		}
	}
	if err := admin.Delete(ctx, k.Collection, id); err != nil {
		return err
	}
	if admin.JSON {
		return admin.print(fmt.Sprintf("{\"deleted\": %q}\n", id))
	}
	return admin.print(fmt.Sprintf("Deleted the %s %s.\n", k.Noun, render.Safe(id)))
}

// printRecords prints the records as a table, or with --json the answer that holds them.
func (admin *adminClient) printRecords(ctx context.Context, k resourceKind, answer gjson.Result, records ...gjson.Result) error {
	if admin.JSON {
		return admin.print(render.JSON(answer))
	}
	headings, rows := make([]string, len(k.columns)), make([][]string, len(records))
	for i, c := range k.columns {
		names, err := admin.namesByID(ctx, c.refersTo)
		if err != nil {
			return err
		}
		headings[i] = c.heading
		for row, record := range records {
			rows[row] = append(rows[row], c.cell(record.Get(c.field), names))
		}
	}
	return admin.print(render.Table(headings, rows))
}

// namesByID maps the ids of a collection, if there is one, to their names.
func (admin *adminClient) namesByID(ctx context.Context, c *client.Collection) (map[string]string, error) {
	names := map[string]string{}
	if c == nil {
		return names, nil
	}
	listed, err := admin.List(ctx, c, client.OwnerFilter{})
	for _, record := range listed.Get("items").Array() {
		names[record.Get("id").Str] = render.Cell(record.Get(c.NameField))
	}
	return names, err
}

// cell formats a value, with ids replaced by their names.
func (c column) cell(value gjson.Result, names map[string]string) string {
	if value.Type == gjson.Null && c.nullText != "" {
		return c.nullText
	}
	var named []string
	for _, id := range value.Array() {
		if name, ok := names[id.Str]; ok {
			named = append(named, name)
		}
	}
	if named == nil {
		return render.Cell(value)
	}
	return strings.Join(named, ", ")
}
