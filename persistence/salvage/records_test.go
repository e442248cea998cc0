package salvage

import (
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatIsLeftOfFixesAndDetectionsCanBeUsed(t *testing.T) {
	store, err := persistence.OpenInMemory()
	must(t, err)
	defer store.Close()
	ctx, project, kept, gone := t.Context(), ident.New(0), ident.New(0), ident.New(0)
	board, book := fixes.OpenStore(store, project), detections.Open(store, project, 0)
	for _, id := range []ident.ID{kept, gone} {
		must(t, board.Create(ctx, fixes.Fix{ID: id}, fixes.Content{RootCause: "first"}, "ann", fixes.Investigation{}))
		_, err := board.Edit(ctx, id, func(e *fixes.Edit) (bool, error) {
			e.AddVersion(fixes.Content{RootCause: "second"}, "ann")
			return true, nil
		})
		must(t, err)
	}
	group, err := book.AddGroup(ctx, "Billing")
	must(t, err)
	save := func(*detections.Snapshot) (detections.Detection, error) {
		return detections.Detection{ID: kept, Name: "Refund", Group: group.ID}, nil
	}
	_, err = book.Save(ctx, save)
	must(t, err)
	must(t, store.Update(ctx, 0, func(b *persistence.Batch) error {
		b.DeletePrefix(persistence.Groups.Key(project))
		b.DeletePrefix(persistence.FixInvestigations.Key(project))
		b.Delete(persistence.Fixes.Key(project, gone[:]))
		b.Delete(persistence.Versions.Key(project, kept[:], persistence.Number(2)))
		return nil
	}))

	must(t, repairRecords(ctx, store, directory.Project{ID: project}))
	_, err = detections.Open(store, project, 0).Save(ctx, save)
	must(t, err)
	must(t, store.Read(ctx, 0, func(r persistence.Reader) error {
		versions, err := persistence.LoadAll[fixes.Version](r, persistence.Versions.Key(project))
		must(t, err)
		if len(versions) != 2 || versions[0].RootCause != "first" || versions[1].Number != 2 || !strings.Contains(versions[1].RootCause, "lost") {
			t.Errorf("the versions are %+v", versions)
		}
		_, _, err = board.Investigation(r, fixes.ThreadOf(kept))
		return err
	}))
}
