package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Build compiles the main package in a source folder, with env added to
// this process's environment, and returns the binary's path in outDir.
func Build(ctx context.Context, source, outDir string, env ...string) (string, error) {
	binary := filepath.Join(outDir, filepath.Base(source))
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", binary, ".")
	build.Dir, build.Env = source, append(os.Environ(), env...)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", source, err, output)
	}
	return binary, nil
}

// CallboardSpec returns the Spec that runs `callboard serve` on an empty data folder.
func CallboardSpec(binary, adminToken string, flags ...string) Spec {
	return Spec{
		Binary: binary,
		Args: func(addr, home string) []string {
			return append([]string{"serve", "--listen", addr, "--data", DataIn(home)}, flags...)
		},
		Env: []string{"CALLBOARD_ADMIN_TOKEN=" + adminToken},
	}
}
