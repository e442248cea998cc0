package sessions

import (
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

func TestAChangeOfSeveralCommitsIsSavedWhole(t *testing.T) {
	store, err := persistence.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	const slot, count = ident.Slot(7), 2*maxSessionsPerCommit + 1
	earlier := Session{ID: ident.New(slot)}
	change := State{Ended: []ident.ID{earlier.ID}, Budgets: []Budget{{ident.New(slot), []Debit{{1, 1}}}}}
	for range count {
		change.Sessions = append(change.Sessions, Session{ID: ident.New(slot)})
	}
	for _, change := range []State{{Sessions: []Session{earlier}}, change} {
		if err := Save(t.Context(), store, slot.Shard(), change); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := Load(t.Context(), store, slot.Shard()); err != nil || len(got.Sessions) != count || len(got.Budgets) != 1 {
		t.Errorf("loaded %d sessions and %d budgets, %v", len(got.Sessions), len(got.Budgets), err)
	}
}
