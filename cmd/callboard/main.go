// Command callboard is the server and its command-line clients.
package main

import (
	"context"
	"os"

	"github.com/callboard/callboard/cmd/callboard/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], cli.Stdio{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
