package sweepsuite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/callboard/callboard/protocol/export"
)

// timeCommand times one run of the callboard command. key is the project key that it may use.
func (s *fixture) timeCommand(ctx context.Context, name, key string, args ...string) error {
	command := exec.CommandContext(ctx, s.env.Binary, args...)
	command.Env = append(os.Environ(), "CALLBOARD_URL=http://"+s.server.Addr, "CALLBOARD_ADMIN_TOKEN="+s.admin.Key, "CALLBOARD_KEY="+key)
	return s.time(operation{name: "callboard " + name}, "command", func() error {
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

// timeBackup times the backup and restore commands, each of which verifies the backup's checksums.
func (s *fixture) timeBackup(ctx context.Context) error {
	dir, err := os.MkdirTemp(s.env.Dir, "backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "backup")
	if err := s.timeCommand(ctx, "backup", "", "backup", file); err != nil {
		return err
	}
	return s.timeCommand(ctx, "restore", "", "restore", file, "--data", filepath.Join(dir, "data"))
}

// exportPath returns the file that holds the latest export in a format.
func (s *fixture) exportPath(format export.Format) string {
	return filepath.Join(s.env.Dir, "sweep-export-"+string(format))
}

// timeExport times the export command for a whole project, in each format.
func (s *fixture) timeExport(ctx context.Context) error {
	p := s.nextProject()
	for _, format := range exportFormats {
		file := s.exportPath(format)
		if err := os.RemoveAll(file); err != nil {
			return err
		}
		if err := s.timeCommand(ctx, "export --format "+string(format), p.Key, "export", file, "--format", string(format)); err != nil {
			return err
		}
	}
	return nil
}

// timeImport times the import of what timeExport saved, into a new project.
func (s *fixture) timeImport(ctx context.Context) error {
	into, err := s.adminConn.CreateProject(s.nextProject().OrgID, "imported")
	if err != nil {
		return err
	}
	return errors.Join(s.timeCommand(ctx, "import", into.Key, "import", s.exportPath(export.OTLP)), s.server.AwaitIdle(ctx, idleWindow))
}

// timeAdminCommands times the commands for members, grants, alerts and the audit log. It leaves
// the organization as it was. They read no trace, so it skips the inputs in which only traces grow.
func (s *fixture) timeAdminCommands(ctx context.Context) error {
	if s.members == 0 && s.tenants == 1 {
		return nil
	}
	p := s.nextProject()
	org, project, email, alert := "--org="+p.OrgID, "--project="+p.ID, newEmail(), rand.Text()
	for _, args := range [][]string{
		{"member", "create", email, org},
		{"member", "update", email, org, "--role=admin"},
		{"member", "list", org},
		{"member", "delete", email, org},
		{"grant", "list", project},
		{"alert", "create", s.receiver.URL, project, "--name", alert},
		{"alert", "test", alert, project},
		{"alert", "deliveries", alert, project},
		{"alert", "delete", alert, project},
	} {
		if err := s.timeCommand(ctx, args[0]+" "+args[1], "", args...); err != nil {
			return err
		}
	}
	return s.timeCommand(ctx, "audit", "", "audit", org)
}
