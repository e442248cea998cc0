package directory

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// tenant is a directory with one of each record, on a disk that can lose power.
type tenant struct {
	*Directory
	disk         *vfs.MemFS
	org          *Org
	project      *Project
	key, account *Credential
	secret       string
}

func openOn(t testing.TB, disk *vfs.MemFS) *Directory {
	store := must(persistence.Open("store", persistence.Options{FS: disk}))
	d := must(Open(store))
	t.Cleanup(func() {
		check(d.Close())
		check(store.Close())
	})
	return d
}

func newTenant(t testing.TB) (x tenant) {
	ctx := t.Context()
	x.disk = vfs.NewCrashableMem()
	x.Directory = openOn(t, x.disk)
	x.org = must(x.CreateOrg(ctx, Org{Name: "acme"}))
	x.project = must(x.CreateProject(ctx, Project{Org: x.org.ID, Name: "shop", Limits: Limits{Sessions: new(3)}, Retention: new(Duration(0))}))
	must(x.CreateMember(ctx, Member{Org: x.org.ID, Email: "ann@example.com"}))
	var err error
	x.key, x.secret, err = x.CreateKey(ctx, Credential{Project: x.project.ID})
	check(err)
	x.account, _, err = x.CreateAccount(ctx, Credential{Org: x.org.ID, Name: "ci", Scopes: ReadTraces, Projects: &[]ident.ID{x.project.ID}})
	check(err)
	check(x.store.Update(ctx, x.org.ID.Slot().Shard(), func(b *persistence.Batch) error {
		b.Set(persistence.Chunks.Key(x.project.ID), []byte("spans"))
		return nil
	}))
	return x
}

func (x tenant) crash() *vfs.MemFS { return x.disk.CrashClone(vfs.CrashCloneCfg{}) }

func (d *Directory) records() []any {
	return []any{d.AllOrgs(), d.AllProjects(), d.AllCredentials(), d.AllMembers()}
}

func (d *Directory) stores(key persistence.Key) (found bool) {
	check(d.store.Read(context.Background(), 0, func(r persistence.Reader) error {
		found = must(persistence.Get(r, key)) != nil
		return nil
	}))
	return found
}

func TestRecordsSurviveAPowerCut(t *testing.T) {
	x := newTenant(t)
	must(x.UpdateCredential(t.Context(), x.account.ID, func(c *Credential) error {
		c.Scopes, c.Projects = 0, &[]ident.ID{}
		return nil
	}))
	reopened := openOn(t, x.crash())
	if !reflect.DeepEqual(reopened.records(), x.records()) {
		t.Errorf("got %s, want %s", must(wire.Marshal(reopened.records())), must(wire.Marshal(x.records())))
	}
	digest, _ := DigestOf([]byte(x.secret))
	if key, ok := reopened.Authenticate(digest); !ok || key.ID != x.key.ID {
		t.Errorf("the key authenticates as %v", key)
	}
}

func TestAFailedUpdateChangesNothing(t *testing.T) {
	x := newTenant(t)
	x.Watch(func(c Change) { t.Errorf("told of %v", c) })
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, sessions := range map[context.Context]int{t.Context(): -1, cancelled: 9} {
		_, err := x.UpdateProject(ctx, x.project.ID, func(p *Project) error {
			*p.Limits.Sessions = sessions
			return nil
		})
		if now, _ := x.Project(x.project.ID); err == nil || *now.Limits.Sessions != 3 {
			t.Errorf("error %v, and %d sessions", err, *now.Limits.Sessions)
		}
	}
}

func TestDeletingAProjectTellsWatchersBeforeItErases(t *testing.T) {
	x := newTenant(t)
	data, marker := persistence.Chunks.Key(x.project.ID), persistence.Erasures.RootKey(x.project.ID)
	var told []Change
	var crashed *vfs.MemFS
	x.Watch(func(c Change) {
		told, crashed = append(told, c), x.crash()
		if _, listed := x.Project(x.project.ID); listed || !x.stores(data) {
			t.Error("a watcher must find the record gone and the data still there")
		}
	})
	check(x.DeleteProject(t.Context(), x.project.ID))

	if len(told) != 3 || told[2] != (Change{Deleted: true, Org: x.org.ID, Project: x.project.ID}) ||
		!slices.Contains(told, Change{Deleted: true, Org: x.org.ID, Project: x.project.ID, Credential: x.key.ID}) || !slices.Contains(told, x.account.asChange()) {
		t.Errorf("told of %v", told)
	}
	for _, d := range []*Directory{x.Directory, openOn(t, crashed)} {
		d.workers.Wait()
		account, _ := d.Credential(x.account.ID)
		if _, works := d.Authenticate(x.key.Digest); works || d.stores(data) || d.stores(marker) || len(*account.Projects) != 0 {
			t.Errorf("left: key %t, data %t, marker %t, grants %v", works, d.stores(data), d.stores(marker), *account.Projects)
		}
	}
}

func TestDeletingAnOrganizationSparesItsNeighbourInTheSlot(t *testing.T) {
	x := newTenant(t)
	before := x.records()
	doomed := must(orgs.create(t.Context(), x.Directory, &Org{ID: ident.New(x.org.ID.Slot()), Name: "doomed"}))
	project := must(x.CreateProject(t.Context(), Project{Org: doomed.ID, Name: "p"}))
	must(x.CreateMember(t.Context(), Member{Org: doomed.ID, Email: "ann@example.com"}))
	_, _, err := x.CreateKey(t.Context(), Credential{Project: project.ID})
	check(err)
	told := 0
	x.Watch(func(Change) { told++ })
	check(x.DeleteOrg(t.Context(), doomed.ID))
	for _, d := range []*Directory{x.Directory, openOn(t, x.crash())} {
		if told != 3 || !reflect.DeepEqual(d.records(), before) || !d.stores(persistence.Chunks.Key(x.project.ID)) {
			t.Errorf("after %d changes: %s", told, must(wire.Marshal(d.records())))
		}
	}
}

func TestLastUseIsWrittenWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newTenant(t)
		if _, used := x.LastUse(x.key); used {
			t.Error("a new key has been used")
		}
		x.Authenticate(x.key.Digest)
		usedAt := wire.Now()
		time.Sleep(time.Minute + time.Second)
		if at, _ := openOn(t, x.crash()).LastUse(x.key); at != usedAt {
			t.Errorf("last used %v, want %v", at, usedAt)
		}
	})
}

func TestOnlyTheExactSecretAuthenticatesAndWithoutAllocating(t *testing.T) {
	x := newTenant(t)
	accepts := func(secret []byte) bool {
		digest, ok := DigestOf(secret)
		_, known := x.Authenticate(digest)
		return ok && known
	}
	digits := strings.TrimPrefix(x.secret, keyPrefix)
	for _, wrong := range []string{"", digits, accountPrefix + digits, x.secret + "0", x.secret[:47] + "g", "cbk_ffff" + digits[4:]} {
		if accepts([]byte(wrong)) {
			t.Errorf("%q was accepted", wrong)
		}
	}
	secret, ok := []byte(x.secret), false
	if allocations := testing.AllocsPerRun(100, func() { ok = accepts(secret) }); !ok || allocations != 0 {
		t.Errorf("accepted: %t, with %v allocations", ok, allocations)
	}
}

func TestDurationText(t *testing.T) {
	for text, want := range map[string]string{
		"30d": "30d", " 48h ": "2d", "1d12h": "36h", "90m": "90m", "0": "0s", "2s": "2s",
		"": "", "d": "", "30": "", "-1h": "", "-1d": "", "1d-1h": "", "999999d": "", "30 days": "",
	} {
		var d Duration
		if err := d.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && d.String() != want {
			t.Errorf("%q is %v: %v", text, d, err)
		}
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	x := newTenant(b)
	secret := []byte(x.secret)
	for b.Loop() {
		digest, _ := DigestOf(secret)
		x.Authenticate(digest)
	}
}

func BenchmarkOpen10000ProjectsWithKeys(b *testing.B) {
	x := newTenant(b)
	for i := range 10_000 {
		check(x.CreateFirst(b.Context(), fmt.Sprint(i), func(string) error { return nil }))
	}
	for b.Loop() {
		check(must(Open(x.store)).Close())
	}
}
