// Package connection has the tools that confirm a connection. It imports the tool
// framework, directory and protocol.
package connection

import (
	"context"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{
		Name: "ping", Title: "Check the connection", Open: true, Free: true,
		Description: "Check that the server answers. It does not count against the rate limit. Next, call whoami.",
	}, ping),
	tools.Define(tools.Tool{
		Name: "whoami", Title: "Identify the project", Open: true,
		Description: "Show which project this session is bound to. Every other tool reads and writes that project only.",
	}, whoami),
}

type pong struct {
	Pong      bool      `json:"pong"`
	Timestamp wire.Time `json:"timestamp"`
}

func ping(context.Context, tools.Call, struct{}) (pong, error) {
	return pong{true, wire.Now()}, nil
}

type identity struct {
	ProjectID ident.ID `json:"project_id"`
	Name      string   `json:"project_name"`
	OrgID     ident.ID `json:"org_id"`
	Repo      string   `json:"project_repo"`
	Archived  bool     `json:"is_archived"`
	Tier      string   `json:"tier"`
	// Email and Role are set for a person.
	Email string         `json:"user_email,omitzero"`
	Role  directory.Role `json:"role,omitzero"`
}

func whoami(_ context.Context, call tools.Call, _ struct{}) (identity, error) {
	p := call.Project
	who := identity{ProjectID: p.ID, Name: p.Name, OrgID: p.Org, Repo: p.Repo, Archived: p.Archived, Tier: p.Tier}
	if call.Member != nil {
		who.Email, who.Role = call.Member.Email, call.Member.Role
	}
	return who, nil
}
