package sweepsuite

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// timeBackup times the backup and restore commands, each of which verifies the backup's checksums.
func (s *fixture) timeBackup(ctx context.Context) error {
	dir, err := os.MkdirTemp(s.env.Dir, "backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	run := func(name string, args ...string) error {
		command := exec.CommandContext(ctx, s.env.Binary, append([]string{name, filepath.Join(dir, "backup")}, args...)...)
		command.Env = append(os.Environ(), "CALLBOARD_ADMIN_TOKEN="+s.admin.Key)
		return s.time(operation{name: "callboard " + name}, "command", func() error {
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	if err := run("backup", "--url", "http://"+s.server.Addr); err != nil {
		return err
	}
	return run("restore", "--data", filepath.Join(dir, "data"))
}
