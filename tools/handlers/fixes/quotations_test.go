package fixes_test

import (
	"strings"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workers/investigator"
)

const (
	private   = "no account for Maria Gonzalez of Elm Street"
	quotation = "\"`" + private + "`\" (quoted)"
)

// quotingFix returns the draft of three traces of a workflow that fail with the private text.
func quotingFix(p *Project, workflow string) (id, rootCause string) {
	for range 3 {
		p.Send(Trace(Span{Name: workflow, Attrs: Args{"user.id": "u1"}, Children: []Span{{Name: "charge", Kind: trace.Tool, Error: private}}}))
	}
	time.Sleep(10 * time.Second)
	card := p.Call("triage_list", nil).Get("triage_cards.0")
	return card.Get("triage_id").Str, card.Get("root_cause").Str
}

func deleteQuoted(p *Project) { p.Call("delete_traces", Args{"user_id": "u1"}) }

// checkErased fails if a private word is in an answer about the fix or in its stored
// records, or if one of the person's own texts is not.
func checkErased(t *testing.T, p *Project, id string, own ...string) {
	t.Helper()
	var all strings.Builder
	for _, tool := range []string{"triage_list", "triage_get", "triage_list_steps", "triage_list_versions"} {
		all.WriteString(p.Call(tool, Args{"triage_id": id}).Raw)
	}
	for _, text := range own {
		if !strings.Contains(all.String(), text) {
			t.Errorf("%q is lost", text)
		}
	}
	if strings.Contains(all.String(), "QUOTE") {
		t.Errorf("a marker is shown: %s", &all)
	}
	for _, table := range []persistence.Table{persistence.Fixes, persistence.Versions, persistence.FixInvestigations} {
		check(t, p.Read(t.Context(), func(r persistence.Reader) error {
			return r.Scan(table.Key(p.ID), func(_ persistence.Key, value []byte) error {
				_, err := all.Write(value)
				return err
			})
		}))
	}
	for _, word := range []string{"Maria", "Gonzalez", "Elm ", "Street"} {
		if at := strings.Index(all.String(), word); at >= 0 {
			t.Errorf("%s is left: %.160s", word, all.String()[max(0, at-60):])
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAQuotationLeavesEveryEditedField(t *testing.T) {
	removals := map[string]func(*Project){
		"deleted": deleteQuoted,
		"expired": func(p *Project) {
			p.Edit(func(record *directory.Project) { record.Retention = new(directory.Duration(time.Second)) })
		},
	}
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			OnFakeClock(t, func(t *testing.T, p *Project) {
				id, rootCause := quotingFix(p, "pay")
				edit := Args{
					"title": "Urgent: Maria Gonzalez cannot pay", "triage_label": "at Elm Street", "resolution_note": "Saw " + quotation,
					"root_cause": "Confirmed. " + rootCause, "evidence_reasoning": "It says " + strings.ReplaceAll(private, " ", "\r\n"),
					"recommended_action_md": "Create the account. Search for " + strings.Replace(quotation, "of", "at", 1),
				}
				p.Call("triage_update", on(id, edit))
				Has(t, p.Call("triage_get", on(id, nil)), edit)
				Has(t, p.Call("triage_list", Args{"triage_label": edit["triage_label"]}), Args{"total": 1})

				p.Call("triage_update", on(id, Args{"root_cause": "Only Gonzalez is hit."}))
				p.Call("triage_restore_version", on(id, Args{"version_no": 2}))
				p.Call("triage_dismiss", on(id, Args{"resolution_note": "Harmless: " + private}))
				Has(t, p.Call("triage_get", on(id, nil)), Args{"root_cause": edit["root_cause"], "resolution_note": "Harmless: " + private})
				copied := p.Call("triage_create", Args{"title": "Copy", "root_cause": "Like " + quotation, "user_email": ann}).Get("triage_id").Str
				Has(t, p.Call("triage_get", on(copied, nil)), Args{"root_cause": "Like " + quotation})

				remove(p)
				checkErased(t, p, id, "Urgent: ", " cannot pay", "Confirmed. ", "It says ", "Create the account. Search for ", " is hit.", "Harmless: ", "Like ")
			})
		})
	}
}

func TestAStaleCopyDoesNotBringAQuotationBack(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		id, rootCause := quotingFix(p, "pay")
		deleteQuoted(p)
		p.Call("triage_update", on(id, Args{"title": "Ask Maria Gonzalez", "root_cause": "Confirmed. " + rootCause}))
		checkErased(t, p, id, "Ask ", "Confirmed. ")
	})
}

func TestAWorkflowNamedByASentenceIsShownWhileATraceHasIt(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		const workflow = "chat with Maria Gonzalez"
		id, _ := quotingFix(p, workflow)
		last := Trace(Span{Name: workflow})
		p.Send(last)
		deleteQuoted(p)
		Has(t, p.Call("triage_list", Args{"workflow_name": workflow}), Args{"triage_cards.#.workflow_name": []string{workflow}})
		p.Call("delete_traces", Args{"trace_id": ID(last)})
		checkErased(t, p, id)
	})
}

func TestATagThatIsNamedAsTheCauseIsAQuotation(t *testing.T) {
	OnFakeClock(t, func(t *testing.T, p *Project) {
		for range 12 {
			p.Send(Trace(Span{Name: "pay", Children: []Span{{Name: "charge", Kind: trace.Tool}}}))
		}
		for range 4 {
			attributes := Args{"tag.tags": []any{"customer:Gonzalez"}}
			p.Send(Trace(Span{Name: "pay", Attrs: attributes, Children: []Span{{Name: "charge", Kind: trace.Tool, Error: "refused"}}}))
		}
		time.Sleep(10 * time.Second)
		card := p.Call("triage_list", nil).Get("triage_cards.0")
		if !strings.Contains(card.Get("root_cause").Str, "customer:Gonzalez") {
			t.Fatalf("the tag is not named: %s", card)
		}
		p.Call("delete_traces", Args{"trace_id": Strings(card.Get("linked_trace_ids"))})
		checkErased(t, p, card.Get("triage_id").Str)
	})
}

func TestUpgradeTakesTraceTextOutOfEarlierEdits(t *testing.T) {
	for name, deletedFirst := range map[string]bool{"deleted before": true, "deleted after": false} {
		t.Run(name, func(t *testing.T) {
			OnFakeClock(t, func(t *testing.T, p *Project) {
				id, rootCause := quotingFix(p, "chat with Maria Gonzalez")
				fix, _ := ident.Parse(id)
				// These edits store the text as it was typed, as a release with no Editor did.
				for _, action := range []string{"Mine", "Call Maria Gonzalez today"} {
					_, err := p.Fixes.Edit(t.Context(), fix, func(e *stored.Edit) (bool, error) {
						e.Title, e.ResolutionNote, e.EditsChecked = "Seen at Elm Street", "Saw "+quotation, false
						e.Workflow, e.WorkflowTerm = "chat with Maria Gonzalez", 0
						e.AddVersion(stored.Content{RootCause: "Confirmed. " + rootCause, ActionMD: action}, ann)
						return true, nil
					})
					check(t, err)
				}
				if deletedFirst {
					deleteQuoted(p)
				}
				shown := func() string {
					return p.Call("triage_get", on(id, nil)).Raw + p.Call("triage_list_versions", on(id, nil)).Raw
				}
				before := shown()
				investigator.UpgradeFixes(t.Context(), p.Services)
				p.Reopen()
				if !deletedFirst {
					if after := shown(); after != before {
						t.Errorf("the upgrade changed\n%s\nto\n%s", before, after)
					}
					deleteQuoted(p)
				}
				checkErased(t, p, id, "Seen at ", "Saw ", "Confirmed. ", "Mine", "Call ", " today")
			})
		})
	}
}
