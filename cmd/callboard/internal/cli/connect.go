package cli

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/cmd/callboard/internal/clientconfig"
	"github.com/callboard/callboard/cmd/callboard/internal/render"
	"github.com/callboard/callboard/protocol/wire"
)

type connectCommand struct {
	Client string `arg:"" enum:"claude-code,cursor,vscode,codex" help:"claude-code, cursor, vscode or codex."`
	Local  bool   `env:"-" xor:"file" help:"Configure the current folder alone, and not every folder of this user."`
	File   string `env:"-" xor:"file" placeholder:"FILE" help:"The configuration file, if it is not in the usual place."`
	OAuth  bool   `name:"oauth" env:"-" help:"Write no key. The client will ask you to sign in, in a browser."`

	toolFlags
}

// Run tests the connection, and then adds the server to the client's configuration. So a wrong
// key never replaces a right one.
func (c connectCommand) Run(ctx context.Context, stdio Stdio) error {
	app := clientconfig.Clients[c.Client]
	path, err := c.path(app)
	if err != nil {
		return err
	}
	if c.OAuth {
		return c.addWithOAuth(ctx, stdio, app, path)
	}
	tools, err := c.tools()
	if err != nil {
		return err
	}
	identity, err := checkConnection(ctx, tools)
	if err != nil {
		return fmt.Errorf("%s was not changed: %w", path, err)
	}
	url, key := tools.Endpoint()
	done, err := app.Add(ctx, path, clientconfig.Server{URL: url, Key: key, Project: c.ProjectID})
	if err != nil {
		return fmt.Errorf("%s was not changed: %w", path, err)
	}
	if c.JSON {
		return stdio.printJSON(client.Fields{"url": url, "configuration": done, "whoami": wire.Raw(identity.Raw)})
	}
	text := fmt.Sprintf("%s answers ping, and whoami names the project %s.\n", render.Safe(url), render.Cell(identity.Get("project_name"))) + describeOutcome(done)
	if done.ExcludedIn != "" {
		text += fmt.Sprintf("The file holds the key, so git now ignores it (%s).\n", render.Safe(done.ExcludedIn))
	}
	if done.MadePrivate {
		text += "The file holds the key, so only you can now read it.\n"
	}
	return stdio.print(text + fmt.Sprintf("\nRestart %s, and ask it: \"What is failing in my agent? Use callboard.\"\n", app.Title))
}

// addWithOAuth adds the server's address alone, once the server has said that it offers OAuth.
func (c connectCommand) addWithOAuth(ctx context.Context, stdio Stdio, app clientconfig.Client, path string) error {
	url, err := client.OAuthEndpoint(ctx, c.target(""))
	var done clientconfig.Outcome
	if err == nil {
		done, err = app.Add(ctx, path, clientconfig.Server{URL: url})
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s was not changed: %w", path, err)
	case c.JSON:
		return stdio.printJSON(client.Fields{"url": url, "configuration": done})
	}
	return stdio.print(describeOutcome(done) + fmt.Sprintf("The entry holds no secret.\n\nRestart %s, and sign in to callboard from its list of MCP servers.\n", app.Title))
}

func describeOutcome(done clientconfig.Outcome) string {
	if done.Changed {
		return fmt.Sprintf("Added callboard to %s.\n", render.Safe(done.File))
	}
	return fmt.Sprintf("%s already has it.\n", render.Safe(done.File))
}

func (c connectCommand) path(app clientconfig.Client) (string, error) {
	switch {
	case c.File != "":
		return c.File, nil
	case c.Local:
		return app.LocalFile, nil
	}
	return app.UserFile()
}

// checkConnection calls ping and whoami, and returns whoami's result.
func checkConnection(ctx context.Context, tools client.Tools) (result gjson.Result, err error) {
	for _, tool := range []string{"ping", "whoami"} {
		var refused bool
		if result, refused, err = tools.Call(ctx, tool, wire.Raw("{}")); err != nil {
			return result, err
		}
		if refused {
			return result, fmt.Errorf("%s failed: %w", tool, toolError(result))
		}
	}
	return result, nil
}
