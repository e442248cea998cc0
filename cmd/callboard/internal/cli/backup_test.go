package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestARestoredServerKeepsItsKeysAndLoadsNoSecondDemo(t *testing.T) {
	original, u, folder := servertest.Start(t, "--demo"), user{T: t}, t.TempDir()
	file, data := filepath.Join(folder, "backup"), filepath.Join(folder, "new", "data")
	t.Setenv("CALLBOARD_ADMIN_TOKEN", servertest.AdminToken)
	t.Setenv("CALLBOARD_KEY", original.FirstProject().Key)
	u.expectOutput("backup "+file+" --url "+original.URL(), "verified")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("got %v, %v", info, err)
	}
	u.expectOutput("restore " + file + " --data " + data)
	u.expectFailure("restore "+file+" --data "+data, "not empty")
	if ignored, err := os.ReadFile(filepath.Join(data, ".gitignore")); string(ignored) != "*\n" {
		t.Errorf("git could commit the secrets: %v", err)
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(data, "store")), os.Remove(filepath.Join(data, "demo"))); err != nil {
		t.Fatal(err)
	}
	u.expectOutput("restore " + file + " --data " + data) // As `rm -r DATA/*` leaves it.

	restored := servertest.Start(t, "--demo", "--data", data)
	u.awaitIndex("--url " + original.URL())
	u.awaitIndex("--url " + restored.URL())
	for _, question := range []string{"call search_traces", "project list", "key list"} {
		before, after := u.json(question+" --url "+original.URL()).Get("total"), u.json(question+" --url "+restored.URL()).Get("total")
		if before.Int() == 0 || after.Int() != before.Int() {
			t.Errorf("%s: %v in all, and %v once restored", question, before, after)
		}
	}
}

func TestAFailedBackupOrRestoreLeavesNothing(t *testing.T) {
	u, folder := userOfNewServer(t), t.TempDir()
	whole := u.expectOutput("backup -")
	u.expectFailure("backup "+filepath.Join(folder, "backup")+" --admin-token wrong", "does not accept")
	u.expectFailure("backup "+folder, "not a regular file")
	u.stdin = whole[:len(whole)-1]
	u.expectFailure("restore - --data "+filepath.Join(folder, "new", "data"), "cut short")
	u.expectFailure("restore - --data "+folder, "cut short")
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
	u.stdin = whole
	u.expectOutput("restore - --data "+folder, "Restored")
}
