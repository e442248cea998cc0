package cli

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
)

type auditCommand struct {
	adminFlags
	projectFlags

	Actor  string `env:"-" placeholder:"EMAIL" help:"Only what this person or credential did, by address or id."`
	Action string `env:"-" placeholder:"ACTION" help:"Only this action, such as triage_accept or key.create."`
	Target string `env:"-" placeholder:"ID" help:"Only what was done to this fix, detection, key or other record."`
	Limit  int    `env:"-" default:"100" help:"How many entries to show, the newest first."`
	Offset int    `env:"-" help:"How many of the newest to skip."`
}

var auditKind = resourceKind{columns: []column{
	{heading: "time", field: "time"},
	{heading: "actor", field: "[actor.email,actor.name,actor.id].0"},
	{heading: "kind", field: "actor.kind"},
	{heading: "claimed", field: "actor.claimed_email"},
	{heading: "action", field: "action"},
	projectColumn,
	{heading: "target", field: "[target_name,target].0"},
}}

func (c auditCommand) Run(ctx context.Context, admin *adminClient) error {
	within, err := admin.resolveOwners(ctx, c.scope())
	if err != nil {
		return err
	}
	query := url.Values{"limit": {strconv.Itoa(c.Limit)}, "offset": {strconv.Itoa(c.Offset)}}
	for name, value := range map[string]string{"org_id": within.Org, "project_id": within.Project, "actor": c.Actor, "action": c.Action, "target": c.Target} {
		if value != "" {
			query.Set(name, value)
		}
	}
	listed, err := admin.Audit(ctx, query)
	if err != nil {
		return err
	}
	entries := listed.Get("items").Array()
	if len(entries) == 0 && !admin.JSON {
		return admin.print("No entries.\n")
	}
	if err := admin.printRecords(ctx, auditKind, listed, entries...); err != nil || admin.JSON {
		return err
	}
	if older := listed.Get("total").Int() - int64(c.Offset+len(entries)); older > 0 {
		return admin.print(fmt.Sprintf("\n%d older entries: see them with --offset %d.\n", older, c.Offset+len(entries)))
	}
	return nil
}
