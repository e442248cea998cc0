package fixes

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// fixture is one project's Store, on a database in memory.
type fixture struct {
	*Store
	t *testing.T
}

func newFixture(t *testing.T) *fixture {
	store, err := persistence.OpenInMemory()
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return &fixture{OpenStore(store, ident.New(1)), t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectCode(t *testing.T, err error, want fault.Code) {
	t.Helper()
	if err == nil || fault.Public(err).Code != want {
		t.Errorf("got %v, want an error with the code %v", err, want)
	}
}

// reader returns a snapshot of the database as it is now.
func (f *fixture) reader() persistence.Reader {
	snapshot, err := f.store.Snapshot(f.t.Context(), f.project.Slot())
	must(f.t, err)
	f.t.Cleanup(snapshot.Close)
	return snapshot
}

func (f *fixture) update(build func(*persistence.Batch) error) {
	must(f.t, f.store.Update(f.t.Context(), f.project.Slot().Shard(), build))
}

// create stores a fix as the investigator would.
func (f *fixture) create(rootCause string, quotations ...Quotation) ident.ID {
	fix := Fix{ID: ident.New(1), Title: "Title", Source: "investigator", Basis: &Basis{Failing: 1}, Quotations: quotations}
	must(f.t, f.Create(f.t.Context(), fix, Content{RootCause: rootCause}, fix.Source, Investigation{Action: Action{Title: "Retry"}}))
	return fix.ID
}

func (f *fixture) get(id ident.ID) Fix {
	fix, err := f.Get(f.reader(), id)
	must(f.t, err)
	return fix
}

// rootCauses returns the stored root cause of each version, in order.
func (f *fixture) rootCauses(id ident.ID) (texts []string) {
	r, fix := f.reader(), f.get(id)
	for number := 1; number <= fix.Versions; number++ {
		version, err := f.Version(r, &fix, number)
		must(f.t, err)
		texts = append(texts, version.RootCause)
	}
	return texts
}

// addVersion stores a root cause just as it is given.
func (f *fixture) addVersion(id ident.ID, rootCause string) error {
	_, err := f.Edit(f.t.Context(), id, func(e *Edit) (bool, error) {
		e.AddVersion(Content{RootCause: rootCause}, "ann")
		return true, nil
	})
	return err
}

func TestCreateStoresADraftOnce(t *testing.T) {
	f := newFixture(t)
	id := f.create("first")
	must(t, f.Create(t.Context(), Fix{ID: id, Title: "Other"}, Content{RootCause: "other"}, "ann", Investigation{}))

	fix := f.get(id)
	if fix.Status != Draft || fix.Title != "Title" || !slices.Equal(f.rootCauses(id), []string{"first"}) {
		t.Errorf("got %+v with %q", fix, f.rootCauses(id))
	}
	if owner, investigation, err := f.Investigation(f.reader(), fix.Thread); err != nil || owner != id || investigation.Action.Title != "Retry" {
		t.Errorf("the thread leads to %s and %+v (%v)", owner, investigation, err)
	}
}

func TestAllListsTheNewestFirst(t *testing.T) {
	f := newFixture(t)
	var created []ident.ID
	for range 20 {
		created = append(created, f.create("cause"))
	}
	all, err := f.All(f.reader())
	must(t, err)
	slices.Reverse(all)
	if !slices.EqualFunc(all, created, func(fix Fix, id ident.ID) bool { return fix.ID == id }) {
		t.Error("the fixes are not in reverse order of creation")
	}
}

func TestWhatIsMissingOrAnotherProjectsIsNotFound(t *testing.T) {
	f := newFixture(t)
	fix := f.get(f.create("cause"))
	_, err := f.Version(f.reader(), &fix, 2)
	expectCode(t, err, fault.NotFound)
	_, _, err = f.Investigation(f.reader(), fix.ID)
	expectCode(t, err, fault.NotFound)
	expectCode(t, f.addVersion(ident.New(1), "text"), fault.NotFound)
	_, err = OpenStore(f.store, ident.New(1)).Get(f.reader(), fix.ID)
	expectCode(t, err, fault.NotFound)
}

func TestConcurrentEditsEachGetAVersion(t *testing.T) {
	f := newFixture(t)
	id, want := f.create("first"), []string{"first"}
	var editors sync.WaitGroup
	for n := range 16 {
		text := fmt.Sprint("edit ", n)
		want = append(want, text)
		editors.Go(func() {
			if err := f.addVersion(id, text); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	got := f.rootCauses(id)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFailedEditStoresNothing(t *testing.T) {
	f := newFixture(t)
	id, failure := f.create("first"), errors.New("refused")
	_, err := f.Edit(t.Context(), id, func(e *Edit) (bool, error) {
		e.Title = "Changed"
		e.AddVersion(Content{}, "ann")
		return true, failure
	})
	fix := f.get(id)
	if !errors.Is(err, failure) || fix.Title != "Title" || fix.Versions != 1 {
		t.Errorf("got %+v (%v)", fix, err)
	}
	_, err = f.Version(f.reader(), &fix, 2)
	expectCode(t, err, fault.NotFound)
}

func TestOnlyAUsersChangeClearsTheBasis(t *testing.T) {
	f := newFixture(t)
	id := f.create("first")
	must(t, f.Revise(t.Context(), id, Fix{Basis: &Basis{Failing: 2}}, Content{}, Investigation{}))
	_, err := f.Edit(t.Context(), id, func(*Edit) (bool, error) { return false, nil })
	must(t, err)
	if basis := f.get(id).Basis; basis == nil || basis.Failing != 2 {
		t.Fatalf("after a new investigation and an empty edit the basis is %+v", basis)
	}
	must(t, f.addVersion(id, "second"))
	if basis := f.get(id).Basis; basis != nil {
		t.Errorf("after a user's edit the basis is %+v", basis)
	}
}

func TestRepairReplacesLostRecordsAndDropsOrphanedVersions(t *testing.T) {
	f := newFixture(t)
	damaged, lost := f.get(f.create("first")), f.get(f.create("gone"))
	must(t, f.addVersion(damaged.ID, "second"))
	f.update(func(b *persistence.Batch) error {
		b.Delete(f.versionKey(damaged.ID, 1))
		b.Delete(persistence.FixInvestigations.Key(f.project, damaged.Thread[:]))
		b.Delete(f.fixKey(lost.ID))
		return nil
	})
	f.update(f.Repair)

	if got := f.rootCauses(damaged.ID); !slices.Equal(got, []string{lostText, "second"}) {
		t.Errorf("the versions are %q", got)
	}
	if owner, _, err := f.Investigation(f.reader(), damaged.Thread); err != nil || owner != damaged.ID {
		t.Errorf("the thread leads to %s (%v)", owner, err)
	}
	_, err := f.Version(f.reader(), &lost, 1)
	expectCode(t, err, fault.NotFound)
}
