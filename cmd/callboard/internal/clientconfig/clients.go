// Package clientconfig adds the server to an MCP client's configuration file, and
// changes nothing else in it. It imports protocol and runtime/bootstrap.
package clientconfig

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// entryName is the server's name in every client.
const entryName = "callboard"

// Client is an editor or agent, and how it is configured.
type Client struct {
	Title string
	// LocalFile applies to the folder that it is relative to.
	LocalFile string
	// The user's file is userFile in the folder that the variable names, or else in folder under base.
	base                       func() (string, error)
	variable, folder, userFile string
	// servers and headers are the names of those fields. typed says that an entry names its transport.
	servers, headers string
	typed            bool
	edit             editor
}

// An editor returns a file's text with the server's entry revised, or the same text
// if the entry is right. revise gets nil if there is no entry.
type editor func(text []byte, servers string, revise func(old table) table) ([]byte, error)

type table = map[string]any

// Clients are by their names on the command line.
var Clients = map[string]Client{
	"claude-code": {
		Title: "Claude Code", LocalFile: ".mcp.json", base: os.UserHomeDir, variable: "CLAUDE_CONFIG_DIR", userFile: ".claude.json",
		servers: "mcpServers", headers: "headers", typed: true, edit: editJSON,
	},
	"cursor": {
		Title: "Cursor", LocalFile: ".cursor/mcp.json", base: os.UserHomeDir, folder: ".cursor", userFile: "mcp.json",
		servers: "mcpServers", headers: "headers", edit: editJSON,
	},
	"vscode": {
		Title: "VS Code", LocalFile: ".vscode/mcp.json", base: os.UserConfigDir, folder: "Code/User", userFile: "mcp.json",
		servers: "servers", headers: "headers", typed: true, edit: editJSON,
	},
	"codex": {
		Title: "Codex", LocalFile: ".codex/config.toml", base: os.UserHomeDir, variable: "CODEX_HOME", folder: ".codex", userFile: "config.toml",
		servers: "mcp_servers", headers: "http_headers", edit: editTOML,
	},
}

// UserFile returns the path of the file that applies in every folder.
func (c Client) UserFile() (string, error) {
	if moved := os.Getenv(c.variable); moved != "" {
		return filepath.Join(moved, c.userFile), nil
	}
	base, err := c.base()
	return filepath.Join(base, c.folder, c.userFile), err
}

// Server is what a client needs to connect. Project is only for a service account.
type Server struct{ URL, Key, Project string }

// These would make a client start a process, or send another credential.
var (
	rivalFields  = []string{"type", "command", "args", "env", "env_vars", "envfile", "cwd", "bearer_token", "bearer_token_env_var"}
	rivalHeaders = []string{"authorization", "x-api-key", "x-project-id"}
)

// entry keeps the user's own settings of an earlier entry, such as a timeout or a proxy's header.
func (c Client) entry(server Server, old table) table {
	oldHeaders, _ := old[c.headers].(table)
	entry, headers := without(old, rivalFields), without(oldHeaders, rivalHeaders)
	headers["Authorization"] = "Bearer " + server.Key
	if server.Project != "" {
		headers["x-project-id"] = server.Project
	}
	entry["url"], entry[c.headers] = server.URL, headers
	if c.typed {
		entry["type"] = "http"
	}
	return entry
}

func without(fields table, names []string) table {
	kept := table{}
	maps.Copy(kept, fields)
	maps.DeleteFunc(kept, func(name string, _ any) bool { return slices.Contains(names, strings.ToLower(name)) })
	return kept
}
