package cli

import "github.com/callboard/callboard/cmd/callboard/internal/client"

type grantCommands struct {
	adminFlags

	List   listInProject   `cmd:"" help:"List the OAuth clients that have access." example:"grant list --project shop"`
	Delete deleteInProject `cmd:"" help:"Revoke a client's access, which closes its sessions." example:"grant delete Claude"`
}

// ProvideKind tells kong which resource the group's commands manage.
func (grantCommands) ProvideKind() resourceKind {
	return resourceKind{Collection: client.Grants, emptyText: "No client is connected by OAuth.", columns: []column{
		idColumn, nameColumn,
		{heading: "project", field: "project_name"},
		{heading: "member", field: "email"},
		{heading: "read-only", field: "read_only"},
		lastUseColumn,
	}}
}
