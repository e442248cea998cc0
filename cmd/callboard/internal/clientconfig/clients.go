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

// Client describes the configuration file of an MCP client, such as an editor or agent.
type Client struct {
	Title string
	// LocalFile is the path, relative to a folder, of the file that applies to that folder
	// alone.
	LocalFile string
	// The user's file is userFile, in the folder that dirEnvVar names or else in folder under
	// base.
	base                        func() (string, error)
	dirEnvVar, folder, userFile string
	// serversField and headersField are the names of those fields in the file.
	serversField, headersField string
	// needsTypeField says that an entry must name its transport.
	needsTypeField bool
	edit           editor
}

// An editor returns a file's text with the server's entry revised, or the same text
// if the entry is right. revise gets nil if there is no entry.
type editor func(text []byte, servers string, revise func(old table) table) ([]byte, error)

// table is a decoded JSON object or TOML table.
type table = map[string]any

// Clients holds the supported clients, by their names on the command line.
var Clients = map[string]Client{
	"claude-code": {
		Title: "Claude Code", LocalFile: ".mcp.json", base: os.UserHomeDir, dirEnvVar: "CLAUDE_CONFIG_DIR", userFile: ".claude.json",
		serversField: "mcpServers", headersField: "headers", needsTypeField: true, edit: editJSON,
	},
	"cursor": {
		Title: "Cursor", LocalFile: ".cursor/mcp.json", base: os.UserHomeDir, folder: ".cursor", userFile: "mcp.json",
		serversField: "mcpServers", headersField: "headers", edit: editJSON,
	},
	"vscode": {
		Title: "VS Code", LocalFile: ".vscode/mcp.json", base: os.UserConfigDir, folder: "Code/User", userFile: "mcp.json",
		serversField: "servers", headersField: "headers", needsTypeField: true, edit: editJSON,
	},
	"codex": {
		Title: "Codex", LocalFile: ".codex/config.toml", base: os.UserHomeDir, dirEnvVar: "CODEX_HOME", folder: ".codex", userFile: "config.toml",
		serversField: "mcp_servers", headersField: "http_headers", edit: editTOML,
	},
}

// UserFile returns the path of the file that applies in every folder.
func (c Client) UserFile() (string, error) {
	if moved := os.Getenv(c.dirEnvVar); moved != "" {
		return filepath.Join(moved, c.userFile), nil
	}
	base, err := c.base()
	return filepath.Join(base, c.folder, c.userFile), err
}

// Server is what a client needs to connect. Key is empty if it is to sign in by OAuth, and Project
// is only for a service account.
type Server struct{ URL, Key, Project string }

// These are removed from an existing entry, because they would make a client start a
// process or send another credential.
var (
	conflictingFields  = []string{"type", "command", "args", "env", "env_vars", "envfile", "cwd", "bearer_token", "bearer_token_env_var"}
	conflictingHeaders = []string{"authorization", "x-api-key", "x-project-id"}
)

// entry returns the server's entry. It keeps the user's own settings from the old entry, such
// as a timeout or a proxy's header.
func (c Client) entry(server Server, old table) table {
	oldHeaders, _ := old[c.headersField].(table)
	entry, headers := without(old, conflictingFields), without(oldHeaders, conflictingHeaders)
	if server.Key != "" {
		headers["Authorization"] = "Bearer " + server.Key
	}
	if server.Project != "" {
		headers["x-project-id"] = server.Project
	}
	entry["url"], entry[c.headersField] = server.URL, headers
	if len(headers) == 0 {
		delete(entry, c.headersField)
	}
	if c.needsTypeField {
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
