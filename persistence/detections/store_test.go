package detections

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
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
	return &fixture{Open(store, ident.New(1), wire.Now()), t}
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

// reopen drops what is cached, as a restart does.
func (f *fixture) reopen() { f.Store = Open(f.store, f.project, f.created) }

func (f *fixture) snapshot() *Snapshot {
	snapshot, err := f.Current(f.t.Context())
	must(f.t, err)
	return snapshot
}

func (f *fixture) named(name string) Detection {
	d, err := f.snapshot().ByName(name)
	must(f.t, err)
	return *d
}

func (f *fixture) newDetection(name string) Detection {
	now := wire.Now()
	return Detection{ID: ident.New(1), Name: name, Group: groupID(f.project, "Quality"), Rule: Rule{Config: wire.Raw("{}")}, Backfill: now, CreatedAt: now}
}

func (f *fixture) save(d Detection) error {
	_, err := f.Save(f.t.Context(), func(*Snapshot) (Detection, error) { return d, nil })
	return err
}

func (f *fixture) read(use func(persistence.Reader) error) {
	must(f.t, f.store.Read(f.t.Context(), f.project.Slot(), use))
}

func (f *fixture) storesAny(prefix persistence.Key) (found bool) {
	f.read(func(r persistence.Reader) (err error) {
		found, err = persistence.Any(r, prefix)
		return err
	})
	return found
}

// backfills returns the detections whose backfills are queued, in order.
func (f *fixture) backfills() (ids []ident.ID) {
	f.read(func(r persistence.Reader) error {
		queued, err := Backfills(r, f.project)
		for _, backfill := range queued {
			ids = append(ids, backfill.Detection)
		}
		return err
	})
	return ids
}

func TestANewProjectHasTheDefaultsAndStoresNothing(t *testing.T) {
	f := newFixture(t)
	if s := f.snapshot(); len(s.Detections) != len(defaultDetections) || len(s.Groups) != len(defaultGroups) {
		t.Errorf("got %d detections in %d groups", len(s.Detections), len(s.Groups))
	}
	if f.storesAny(persistence.TenantKey(f.project)) {
		t.Error("reading the defaults wrote to the store")
	}
	id := f.named("Hallucination").ID
	f.reopen()
	if f.named("Hallucination").ID != id {
		t.Error("a default's id changed with a restart")
	}
}

func TestEditsSurviveARestart(t *testing.T) {
	f := newFixture(t)
	group, err := f.AddGroup(t.Context(), "Billing")
	must(t, err)
	kept, dropped := f.newDetection("Double Charge"), f.newDetection("Dropped")
	kept.Group = group.ID
	must(t, errors.Join(f.save(kept), f.save(dropped)))
	paused, deleted := f.named("Task Failure"), f.named("Hallucination")
	paused.Paused, deleted.Deleted, dropped.Deleted = true, true, true
	must(t, errors.Join(f.save(paused), f.save(deleted), f.save(dropped)))

	for range 2 {
		for _, id := range []ident.ID{deleted.ID, dropped.ID} {
			_, err := f.snapshot().Detection(id)
			expectCode(t, err, fault.NotFound)
		}
		if got, err := f.snapshot().Group(f.named("double_charge").Group); err != nil || got.Name != "Billing" {
			t.Errorf("the new detection is in the group %q (%v)", got.Name, err)
		}
		if !f.named("Task Failure").Paused {
			t.Error("the paused default is running")
		}
		f.reopen()
	}
	if f.storesAny(persistence.Detections.Key(f.project, dropped.ID[:])) {
		t.Error("a deleted detection that is no default left a record")
	}
}

func TestAnEditReplacesTheSnapshotAndLeavesTheOldOneAsItWas(t *testing.T) {
	f := newFixture(t)
	before, d := f.snapshot(), f.named("Task Failure")
	oldKey := d.Key()
	d.Revision++
	must(t, f.save(d))

	after := f.snapshot()
	if before.Context.Err() == nil || after.Context.Err() != nil {
		t.Error("only the replaced snapshot's context should be cancelled")
	}
	if old, err := before.Detection(d.ID); err != nil || old.Revision != 0 {
		t.Errorf("the old snapshot has %+v (%v)", old, err)
	}
	if after.ByKey(oldKey) != nil || after.ByKey(d.Key()) == nil {
		t.Error("only hits of the new revision should have a detection")
	}
}

type fencedCommitter struct{}

func (fencedCommitter) Commit(context.Context, ident.Shard, *persistence.Batch) error {
	return persistence.ErrFenced
}

func TestARefusedEditChangesNothing(t *testing.T) {
	f := newFixture(t)
	before := f.snapshot()
	expectCode(t, f.save(f.newDetection("task-FAILURE")), fault.Conflict)
	ungrouped := f.newDetection("Ungrouped")
	ungrouped.Group = ident.New(1)
	expectCode(t, f.save(ungrouped), fault.NotFound)
	_, err := f.AddGroup(t.Context(), " quality ")
	expectCode(t, err, fault.Conflict)

	f.store = f.store.WithCommitter(fencedCommitter{}, nil)
	_, groupErr := f.AddGroup(t.Context(), "Billing")
	if err := f.save(f.newDetection("Valid")); !errors.Is(err, persistence.ErrFenced) || !errors.Is(groupErr, persistence.ErrFenced) {
		t.Errorf("failed commits returned %v and %v", err, groupErr)
	}
	if f.snapshot() != before || f.storesAny(persistence.TenantKey(f.project)) {
		t.Error("a refused edit changed the snapshot or the store")
	}
}

func TestAProjectAtItsLimitsCanEditButNotAdd(t *testing.T) {
	f := newFixture(t)
	for n := len(defaultDetections); n < MaxDetections; n++ {
		must(t, f.save(f.newDetection(fmt.Sprint("rule ", n))))
	}
	expectCode(t, f.save(f.newDetection("one more")), fault.InvalidArgument)
	d := f.named("rule 100")
	d.Deleted = true
	must(t, f.save(d))
	must(t, f.save(f.newDetection("one more")))

	for n := len(defaultGroups); n < MaxGroups; n++ {
		_, err := f.AddGroup(t.Context(), fmt.Sprint("group ", n))
		must(t, err)
	}
	_, err := f.AddGroup(t.Context(), "one more")
	expectCode(t, err, fault.InvalidArgument)
}

func TestBackfillsAreQueuedInTheOrderRequestedAndOnlyWhenRequested(t *testing.T) {
	f := newFixture(t)
	later, earlier := f.newDetection("Later"), f.newDetection("Earlier")
	earlier.Backfill = later.Backfill.Add(-time.Minute)
	must(t, errors.Join(f.save(later), f.save(earlier)))
	expect := func(want ...ident.ID) {
		t.Helper()
		if got := f.backfills(); !slices.Equal(got, want) {
			t.Fatalf("the queue is %v, want %v", got, want)
		}
	}
	expect(earlier.ID, later.ID)

	// The detection's time has been rounded by its round trip, and must still find the record.
	f.reopen()
	earlier = f.named("Earlier")
	must(t, f.store.Update(t.Context(), f.project.Slot().Shard(), func(b *persistence.Batch) error {
		backfill, _, err := BackfillOf(b, f.project, &earlier)
		backfill.Delete(b, f.project)
		return err
	}))
	earlier.Description = "Changed"
	must(t, f.save(earlier))
	expect(later.ID)

	earlier.Backfill = later.Backfill.Add(time.Minute)
	must(t, f.save(earlier))
	expect(later.ID, earlier.ID)
}

func TestHarmlessGroupsAndExecutionFailedRaiseNoIncidents(t *testing.T) {
	f := newFixture(t)
	for name, want := range map[string]bool{"Hallucination": true, "Slow LLM Response": false, executionFailed: false} {
		if got := f.snapshot().RaisesIncidents(new(f.named(name))); got != want {
			t.Errorf("%s raises incidents: %v, want %v", name, got, want)
		}
	}
}

func TestSlug(t *testing.T) {
	for name, want := range map[string]string{"Slow LLM Response": "slow_llm_response", " a--b_2! ": "a_b_2", "Größe 大": "größe_大", " ?! ": "?!"} {
		if got := Slug(name); got != want {
			t.Errorf("Slug(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestADefaultThatAReleaseAddsGivesWayToTheUsersOwnOfThatName(t *testing.T) {
	f := newFixture(t)
	own := f.newDetection("tool loop")
	must(t, f.store.ForTenant(f.project).Update(t.Context(), func(b *persistence.Batch) error {
		b.Put(persistence.Detections.Key(f.project, own.ID[:]), own)
		return nil
	}))
	if got := f.named("Tool Loop"); got.ID != own.ID || len(f.snapshot().Detections) != len(defaultDetections) {
		t.Errorf("got %+v among %d detections, want the user's in place of the default", got, len(f.snapshot().Detections))
	}

	own.Deleted = true
	must(t, f.save(own))
	f.reopen()
	_, err := f.snapshot().ByName("Tool Loop")
	expectCode(t, err, fault.NotFound)
	if got := len(f.snapshot().Detections); got != len(defaultDetections)-1 {
		t.Errorf("got %d detections, want the other defaults alone", got)
	}
}
