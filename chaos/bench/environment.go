package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/callboard/callboard/chaos/process"
)

// An Environment is the source tree, the temporary folder and the binary that all suites share.
type Environment struct {
	// Source is a clone of the repository.
	Source string
	// Dir is for a run's binaries and files, and is removed by Close.
	Dir string
	// Binary is the callboard under test.
	Binary string
}

// NewEnvironment makes the temporary folder, and builds callboard from the source unless it is given a
// binary. The caller must Close it.
func NewEnvironment(ctx context.Context, source, binary string) (*Environment, error) {
	if _, err := os.Stat(filepath.Join(source, "chaos", "peers", "go.mod")); err != nil {
		return nil, fmt.Errorf("%s is not a clone of Callboard: run in one, or name one with --source", source)
	}
	dir, err := os.MkdirTemp("", "callboard-bench-")
	if err != nil {
		return nil, err
	}
	env := &Environment{Source: source, Dir: dir}
	if binary == "" {
		env.Binary, err = env.Build(ctx, "cmd/callboard")
	} else {
		env.Binary, err = exec.LookPath(binary)
	}
	if err != nil {
		return nil, errors.Join(err, env.Close())
	}
	return env, nil
}

// Build compiles the main package at a path in the source, without cgo as it is shipped.
func (w *Environment) Build(ctx context.Context, path string) (string, error) {
	return process.Build(ctx, filepath.Join(w.Source, path), w.Dir, "CGO_ENABLED=0")
}

// Close removes everything that the run made.
func (w *Environment) Close() error { return os.RemoveAll(w.Dir) }
