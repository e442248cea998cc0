// Package cli defines the commands of the callboard binary. Kong parses a command line into
// the structs here and calls their Run methods. It imports runtime, persistence/backup,
// protocol and its sibling packages.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/tidwall/gjson"
	"golang.org/x/term"

	"github.com/callboard/callboard/cmd/callboard/internal/render"
	"github.com/callboard/callboard/protocol/wire"
)

// The exit statuses.
const (
	exitOK = iota
	exitFailure
	exitUsage
)

// Stdio holds a command's standard streams.
type Stdio struct {
	In       io.Reader
	Out, Err io.Writer
}

// commands is the command-line grammar, which kong reads. Each command has an example tag,
// which its help shows.
//
// A flag that sets a field of a record is tagged env:"-". Otherwise a variable meant for the
// server, such as CALLBOARD_CALLS_PER_MINUTE, would change records unasked.
type commands struct {
	Serve          serveCommand    `cmd:"" help:"Run the server." example:"serve --demo"`
	Connect        connectCommand  `cmd:"" help:"Add this server to an editor or agent." example:"connect claude-code"`
	Import         importCommand   `cmd:"" help:"Load OTLP traces and logs from files." example:"import traces.jsonl.gz logs.json"`
	Export         exportCommand   `cmd:"" help:"Save a project's traces as OTLP, Parquet or test cases." example:"export traces.parquet --format parquet --from 2027-01-01"`
	Call           callCommand     `cmd:"" help:"Call an MCP tool, or list the tools." example:"call search_traces '{\"query\": \"timeout\"}'"`
	Status         statusCommand   `cmd:"" help:"Show sessions, calls and budgets." example:"status --json"`
	Org            orgCommands     `cmd:"" help:"Manage organizations." example:"org list"`
	Project        projectCommands `cmd:"" help:"Manage projects." example:"project list"`
	Key            keyCommands     `cmd:"" help:"Manage project keys and personal keys." example:"key list"`
	Member         memberCommands  `cmd:"" help:"Manage an organization's members." example:"member list"`
	ServiceAccount accountCommands `cmd:"" help:"Manage read-only service accounts." example:"service-account list"`
	Grant          grantCommands   `cmd:"" help:"List or revoke the access of OAuth clients." example:"grant list"`
	Alert          alertCommands   `cmd:"" help:"Manage where a project's events are sent." example:"alert list"`
	Audit          auditCommand    `cmd:"" help:"Show who changed what." example:"audit --actor ann@example.com"`
	Backup         backupCommand   `cmd:"" help:"Save all of a running server's data to a file." example:"backup callboard.backup"`
	Restore        restoreCommand  `cmd:"" help:"Make a data directory from a backup." example:"restore callboard.backup --data ./restored"`
	Salvage        salvageCommand  `cmd:"" help:"Make a data directory from what can be read of a damaged one." example:"salvage ./callboard-data --data ./salvaged"`
	Cluster        clusterCommands `cmd:"" help:"Inspect a cluster, or remove a node." example:"cluster status"`
	Version        versionCommand  `cmd:"" help:"Print the version." example:"version"`
}

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdio Stdio) int {
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	}
	if args[0] == "--version" {
		args = []string{"version"}
	}
	helped := false
	parser := newParser(kong.Writers(stdio.Out, stdio.Err), kong.Exit(func(int) { helped = true }),
		kong.Bind(stdio), kong.BindTo(ctx, (*context.Context)(nil)))
	parsed, err := parser.Parse(args)
	if helped {
		return exitOK
	}
	if misuse, ok := errors.AsType[*kong.ParseError](err); ok {
		command := parser.Model.Node
		if selected := misuse.Context.Selected(); selected != nil {
			command = selected
		}
		stdio.printError(fmt.Errorf("%w (see `%s --help`)", err, command.FullPath()))
		return exitUsage
	}
	if err == nil {
		err = parsed.Run()
	}
	if err != nil {
		stdio.printError(err)
		return exitFailure
	}
	return exitOK
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append(options,
		kong.Name("callboard"),
		kong.Description("Callboard stores the traces of AI agents, and serves them to coding agents over MCP.\n\nStart with: callboard serve --demo"),
		kong.DefaultEnvars("CALLBOARD"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.PostBuild(customizeModel),
	)...)
}

// customizeModel adds each command's example to its help, and makes each DIR or FILE flag use
// decodePath.
func customizeModel(parser *kong.Kong) error {
	return kong.Visit(parser.Model, func(visited kong.Visitable, next kong.Next) error {
		switch part := visited.(type) {
		case *kong.Node:
			if part.Type == kong.CommandNode {
				part.Detail = "Example:\n\n\tcallboard " + part.Tag.Get("example")
			}
		case *kong.Flag:
			if part.PlaceHolder == "DIR" || part.PlaceHolder == "FILE" {
				part.Mapper = kong.MapperFunc(decodePath)
			}
		}
		return next(nil)
	})
}

// decodePath expands ~/, which a shell leaves alone in --data=~/x and in a file of
// variables. Kong's own path type would also turn an empty value into the current folder.
func decodePath(ctx *kong.DecodeContext, target reflect.Value) error {
	var path string
	err := ctx.Scan.PopValueInto("file", &path)
	if rest, found := strings.CutPrefix(path, "~/"); found {
		path, err = os.UserHomeDir()
		path = filepath.Join(path, rest)
	}
	if target.Kind() == reflect.Slice { // The flag may be repeated.
		target.Set(reflect.Append(target, reflect.ValueOf(path)))
	} else {
		target.SetString(path)
	}
	return err
}

func (c Stdio) printError(err error) {
	fmt.Fprintln(c.Err, "callboard:", render.Safe(strings.ReplaceAll(err.Error(), "\n", "; ")))
}

func (c Stdio) print(text string) error {
	_, err := io.WriteString(c.Out, text)
	return err
}

func (c Stdio) printJSON(value any) error {
	encoded, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return c.print(render.JSON(gjson.ParseBytes(encoded)))
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// cancelOnSignal returns a context that SIGINT or SIGTERM cancels.
func cancelOnSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}
