package cli

import (
	"github.com/alecthomas/kong"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
)

// remoteFlags are the flags of every command that talks to a running server.
type remoteFlags struct {
	URL  string `group:"Server" placeholder:"URL" help:"Address of the server. By default the one in DATA/url, or http://127.0.0.1:4318."`
	Data string `group:"Server" placeholder:"DIR" default:"./callboard-data" help:"Data directory of a server on this machine (default: ${default})."`
	JSON bool   `help:"Print JSON."`
}

func (f remoteFlags) target(secret string) client.Target {
	return client.Target{URL: f.URL, Secret: secret, Data: f.Data}
}

// toolFlags are the flags of the commands that speak MCP.
type toolFlags struct {
	remoteFlags

	Key       string `group:"Server" placeholder:"KEY" help:"A project key or a service account's token. By default DATA/first-key, which is sent only to this machine."`
	ProjectID string `group:"Server" placeholder:"ID" help:"The project to read, with a service account's token."`
}

func (f toolFlags) tools() (client.Tools, error) {
	return client.NewTools(f.target(f.Key), f.ProjectID)
}

// adminFlags are the flags of the commands that use the admin API.
type adminFlags struct {
	remoteFlags

	AdminToken string `group:"Server" placeholder:"TOKEN" help:"The admin token, or a personal key, whose role decides what is allowed. By default DATA/admin-token, which is sent only to this machine."`
}

// adminClient runs one command against the admin API, and prints its result.
type adminClient struct {
	client.Admin
	Stdio
	remoteFlags
}

// AfterApply is a kong hook that provides an *adminClient to the commands beneath the flags.
func (f *adminFlags) AfterApply(parsed *kong.Context) error {
	return parsed.BindToProvider(func(stdio Stdio) (*adminClient, error) {
		admin, err := client.NewAdmin(f.target(f.AdminToken))
		return &adminClient{admin, stdio, f.remoteFlags}, err
	})
}
