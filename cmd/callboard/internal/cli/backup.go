package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/callboard/callboard/cmd/callboard/internal/render"
	"github.com/callboard/callboard/persistence/backup"
	"github.com/callboard/callboard/runtime/bootstrap"
	"github.com/callboard/callboard/runtime/server"
)

// standardStream stands for standard input or output in place of a file.
const standardStream = "-"

// replaceFile writes a file whole or not at all, and only its owner can read it.
func replaceFile(name string, write func(io.Writer) error) error {
	if old, err := os.Lstat(name); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name one, or - for standard output", name)
	}
	if _, err := os.Stat(filepath.Dir(name)); err != nil {
		return fmt.Errorf("cannot write in %s (%w): name a file in a folder that exists", filepath.Dir(name), errors.Unwrap(err))
	}
	if err := bootstrap.WriteAtomically(name, write); err != nil {
		return fmt.Errorf("%s was not written: %w", name, err)
	}
	return nil
}

type backupCommand struct {
	adminFlags

	File string `arg:"" help:"The file to write, or - for standard output. An earlier one is replaced only by a whole backup."`
}

// Run downloads a backup, and verifies it as it arrives.
func (c backupCommand) Run(ctx context.Context, admin *adminClient) error {
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	download := func(to io.Writer) error {
		return admin.Backup(ctx, func(from io.Reader) error { return backup.Verify(io.TeeReader(from, to)) })
	}
	if c.File == standardStream {
		if isTerminal(admin.Out) {
			return errors.New("a backup is not text: name a file, or redirect the output")
		}
		return download(admin.Out)
	}
	if err := replaceFile(c.File, download); err != nil {
		return err
	}
	written, err := os.Stat(c.File)
	if err != nil {
		return err
	}
	if admin.JSON {
		return admin.printJSON(map[string]any{"file": c.File, "bytes": written.Size()})
	}
	return admin.print(fmt.Sprintf("Wrote and verified %s: %d bytes.\n", render.Safe(c.File), written.Size()))
}

type restoreCommand struct {
	File string `arg:"" help:"The backup, or - for standard input."`
	Data string `placeholder:"DIR" default:"./callboard-data" help:"The data directory to make. It must be empty or missing (default: ${default})."`
}

func (c restoreCommand) Run(ctx context.Context, stdio Stdio) error {
	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	context.AfterFunc(ctx, stop) // If the input has stalled, a second signal ends the process.
	from := stdio.In
	if c.File != standardStream {
		file, err := os.Open(c.File)
		if err != nil {
			return fmt.Errorf("cannot read %s (%w): check the name", c.File, errors.Unwrap(err))
		}
		defer file.Close()
		from = file
	}
	if err := server.Restore(ctx, from, c.Data); err != nil {
		return fmt.Errorf("%s was not restored: %w", c.File, err)
	}
	return stdio.print(fmt.Sprintf("Restored into %s. Give that to `callboard serve` as --data.\n", render.Safe(c.Data)))
}
