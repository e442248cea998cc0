package fixes

import (
	"slices"
	"strings"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/spans"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

var (
	quotedTrace = trace.ID{1}
	quotedText  = marked("no account for Maria Gonzalez of Elm Street")
)

// editorFixture is a project with one trace, and one fix that quotes it.
type editorFixture struct {
	*fixture
	editor Editor
	cutoff wire.Time
	fix    ident.ID
}

func newEditorFixture(t *testing.T) *editorFixture {
	f := &editorFixture{fixture: newFixture(t), cutoff: wire.Earliest}
	log := spans.Open(f.store, f.project, func() {})
	f.editor = Editor{f.Store, log, func() wire.Time { return f.cutoff }}
	_, err := log.Append(t.Context(), []otlp.Chunk{{Trace: quotedTrace, Spans: 1, Size: 1, Data: []byte{0}}}, f.cutoff)
	must(t, err)
	var quotations Quotations
	marker := quotations.Quote(quotedTrace, quotedText)
	must(t, log.AddQuotations(t.Context(), quotations.Annotations, f.cutoff))
	f.fix = f.create("It fails with "+marker+".", quotations.List...)
	return f
}

// edit adds a version through the Editor, and reports whether text was dropped.
func (f *editorFixture) edit(id ident.ID, rootCause string) (dropped bool) {
	_, err := f.Edit(f.t.Context(), id, func(e *Edit) (bool, error) {
		version, err := e.Version(e.Versions)
		if err != nil {
			return false, err
		}
		dropped, err = f.editor.SetTexts(f.t.Context(), e.Reader(), e.Fix, TextChange{&version.RootCause, rootCause})
		e.AddVersion(version.Content, "ann")
		return true, err
	})
	must(f.t, err)
	return dropped
}

func (f *editorFixture) deleteTrace() {
	_, err := f.editor.Spans.Delete(f.t.Context(), []trace.ID{quotedTrace}, wire.Latest)
	must(f.t, err)
}

// expectShown checks the text that a reader sees of the latest version, and that no
// version stores the trace's text itself.
func (f *editorFixture) expectShown(id ident.ID, want string) {
	f.t.Helper()
	stored := f.rootCauses(id)
	if slices.ContainsFunc(stored, func(text string) bool { return strings.Contains(text, "Gonzalez") }) {
		f.t.Errorf("the fix stores trace text: %q", stored)
	}
	shown := stored[len(stored)-1]
	must(f.t, f.Expand(f.reader(), f.cutoff, f.get(id).Quotations, &shown))
	if shown != want {
		f.t.Errorf("got %q, want %q", shown, want)
	}
}

func TestAQuotationIsShownUntilItsTraceExpiresOrIsDeleted(t *testing.T) {
	f := newEditorFixture(t)
	f.expectShown(f.fix, "It fails with "+quotedText+".")
	f.cutoff = wire.Latest
	f.expectShown(f.fix, "It fails with "+RemovedText+".")
	f.cutoff = wire.Earliest
	f.deleteTrace()
	f.expectShown(f.fix, "It fails with "+RemovedText+".")
}

func TestTraceTextInAnEditIsDeletedWithItsTrace(t *testing.T) {
	f := newEditorFixture(t)
	other := f.create("Written by hand.")
	f.edit(f.fix, "Ask Maria Gonzalez.")
	f.edit(other, "Copied: "+quotedText)
	f.expectShown(f.fix, "Ask Maria Gonzalez.")
	f.expectShown(other, "Copied: "+quotedText)

	f.deleteTrace()
	f.expectShown(f.fix, "Ask "+RemovedText+".")
	f.expectShown(other, "Copied: "+RemovedText)
}

func TestAnEditCannotBringBackTheTextOfADeletedTrace(t *testing.T) {
	f := newEditorFixture(t)
	f.deleteTrace()
	if !f.edit(f.fix, "Still "+quotedText) {
		t.Error("the edit did not report the text that it dropped")
	}
	f.expectShown(f.fix, "Still "+RemovedText)
}

func TestUpgradeMovesTraceTextOutOfUncheckedEdits(t *testing.T) {
	f := newEditorFixture(t)
	must(t, f.addVersion(f.fix, "See "+quotedText))
	before := f.get(f.fix)
	before.EditsChecked = false
	f.update(func(b *persistence.Batch) error {
		b.Put(f.fixKey(f.fix), before)
		return nil
	})

	upgrades := 0
	for range 2 {
		must(t, f.editor.Upgrade(t.Context(), func(*Fix) { upgrades++ }))
	}
	if after := f.get(f.fix); upgrades != 1 || after.Versions != before.Versions || after.UpdatedAt != before.UpdatedAt {
		t.Errorf("%d upgrades left %+v", upgrades, after)
	}
	f.expectShown(f.fix, "See "+quotedText)
	f.deleteTrace()
	f.expectShown(f.fix, "See "+RemovedText)
}
