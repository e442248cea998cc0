package bootstrap

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkPrivate(t *testing.T, dataDir, name, secret string) {
	t.Helper()
	info, err := os.Stat(filepath.Join(dataDir, name))
	check(t, err)
	if held, _ := ReadFile(dataDir, name); held != secret || secret == "" || info.Mode() != 0o600 {
		t.Errorf("%s has mode %v and holds %q, not %q", name, info.Mode(), held, secret)
	}
}

func TestTheAdminTokenIsGeneratedOnceAndAGivenOneWins(t *testing.T) {
	dataDir := filepath.Join(t.TempDir(), "data")
	generated, err := AdminToken(dataDir, "")
	check(t, err)
	for given, want := range map[string]string{"": generated, "mine\n": "mine"} {
		if got, err := AdminToken(dataDir, given); got != want {
			t.Errorf("given %q, got %q: %v", given, got, err)
		}
	}
	checkPrivate(t, dataDir, AdminTokenFile, generated)
}

func TestOnlyTheFirstCompleteStartCreates(t *testing.T) {
	dataDir := t.TempDir()
	store, err := persistence.OpenInMemory()
	check(t, err)
	defer store.Close()
	start := func(use func(*directory.Directory, FirstProject)) {
		dir, err := directory.Open(store)
		check(t, err)
		result, err := EnsureFirstProject(t.Context(), dataDir, dir)
		check(t, err)
		use(dir, result)
		check(t, dir.Close())
	}

	check(t, WriteFile(dataDir, FirstKeyFile, "left by a start that crashed before its commit"))
	var first FirstProject
	start(func(dir *directory.Directory, result FirstProject) {
		first = result
		digest, _ := directory.DigestOf([]byte(result.Key))
		if key, ok := dir.Authenticate(digest); !ok || !result.Created || key.Project != result.Project {
			t.Fatalf("the first start gave %+v", result)
		}
	})
	start(func(dir *directory.Directory, result FirstProject) {
		if result != (FirstProject{Project: first.Project, KeyPath: first.KeyPath}) {
			t.Errorf("the second start gave %+v", result)
		}
		check(t, dir.DeleteOrg(t.Context(), dir.AllOrgs()[0].ID))
	})
	start(func(dir *directory.Directory, result FirstProject) {
		if result != (FirstProject{KeyPath: first.KeyPath}) || len(dir.AllOrgs()) != 0 {
			t.Errorf("a start after the deletion gave %+v", result)
		}
	})
	checkPrivate(t, dataDir, FirstKeyFile, first.Key)
}
