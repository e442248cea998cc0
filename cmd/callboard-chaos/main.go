// Command callboard-chaos drives real Callboard servers, which it starts on
// loopback, from outside. It may import chaos and protocol.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Bench benchCommand `cmd:"" help:"Measure Callboard beside its peers."`
	Soak  soakCommand  `cmd:"" help:"Load Callboard, inject faults, and check its promises."`
}

func main() {
	// These signals, and output to a closed pipe, must not end the process before it has unmounted its file systems.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	parsed := kong.Parse(&commands{},
		kong.Name("callboard-chaos"),
		kong.Description("Drives Callboard servers that it starts on loopback, and checks every reply."),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	parsed.FatalIfErrorf(parsed.Run())
}
