package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/callboard/callboard/cmd/callboard/internal/client"
	"github.com/callboard/callboard/runtime/bootstrap"
	"github.com/callboard/callboard/runtime/memory"
	"github.com/callboard/callboard/runtime/server"
)

type serveCommand struct {
	server.Config

	LogLevel slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error (default: ${default})."`
}

// Run runs the server until a signal arrives or it fails, and then shuts it down.
func (c serveCommand) Run(ctx context.Context, stdio Stdio) error {
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once, during the start too.
	go memory.TuneGC(ctx)
	log := slog.New(slog.NewTextHandler(stdio.Err, &slog.HandlerOptions{Level: c.LogLevel}))
	slog.SetDefault(slog.New(slog.DiscardHandler)) // The OAuth library logs each client's mistake there.
	running, err := server.Start(ctx, c.Config, log)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	if err = c.announce(running, log, stdio); err == nil {
		select {
		case <-ctx.Done():
		case <-running.Done():
		}
	}
	stop()
	log.Info("draining")
	return errors.Join(err, running.Shutdown(context.WithoutCancel(ctx)))
}

// announce writes the server's URL to the data directory for the other commands, and logs it.
// On the first start it also shows a terminal how to connect.
func (c serveCommand) announce(running *server.Server, log *slog.Logger, stdio Stdio) error {
	if err := bootstrap.WriteFile(c.Data, client.URLFile, running.URL()); err != nil {
		return err
	}
	log.Info("ready", "url", running.URL(), "data", c.Data, "version", server.Version())
	first := running.First
	if !first.Created {
		return nil
	}
	log.Info("created the first project and its key", "key_file", first.KeyPath)
	if !isTerminal(stdio.Out) {
		return nil
	}
	return stdio.print(fmt.Sprintf(welcome, running.URL(), first.Key, first.KeyPath))
}

const welcome = `
Run "callboard connect claude-code" (or cursor, vscode, codex) in another terminal,
or add this to your MCP client's configuration:

{
  "mcpServers": {
    "callboard": {
      "type": "http",
      "url": "%[1]s/mcp",
      "headers": { "Authorization": "Bearer %[2]s" }
    }
  }
}

Send it traces from any OpenTelemetry exporter:

export OTEL_EXPORTER_OTLP_ENDPOINT=%[1]s
export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf
export OTEL_EXPORTER_OTLP_HEADERS=x-api-key=%[2]s

The key is not shown again. It is in %[3]s.

`

type versionCommand struct{}

func (versionCommand) Run(stdio Stdio) error {
	return stdio.print("callboard " + server.Version() + "\n")
}
