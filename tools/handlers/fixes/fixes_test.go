package fixes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/trace"
	. "github.com/callboard/callboard/tools/toolstest"
)

const ann = "ann@example.com"

func on(id string, more Args) Args {
	arguments := Args{"triage_id": id, "user_email": ann}
	maps.Copy(arguments, more)
	return arguments
}

func handWritten(p *Project) string {
	return p.Call("triage_create", Args{"title": "Title", "root_cause": "Cause", "user_email": ann}).Get("triage_id").Str
}

func setStatus(p *Project, id, status string) error {
	if status == "open" {
		_, err := p.Try("triage_accept", on(id, nil))
		return err
	}
	_, err := p.Try("triage_update_status", on(id, Args{"status": status}))
	return err
}

func TestStatusRules(t *testing.T) {
	p := New(t)
	for _, c := range []struct{ path, allowed string }{
		{"", "open archived"},
		{"open", "open in_progress resolved archived"},
		{"open in_progress", "in_progress resolved archived"},
		{"open resolved", "in_progress resolved archived"},
		{"archived", "in_progress resolved archived"},
	} {
		for _, to := range []string{"open", "in_progress", "resolved", "archived"} {
			id := handWritten(p)
			for _, status := range strings.Fields(c.path) {
				if err := setStatus(p, id, status); err != nil {
					t.Fatal(err)
				}
			}
			if err := setStatus(p, id, to); strings.Contains(c.allowed, to) != (err == nil) || err != nil && fault.Public(err).Code != fault.Conflict {
				t.Errorf("to %s after %q: %v", to, c.path, err)
			}
		}
	}
}

func TestOnlyMembersEditOnceThereAreAny(t *testing.T) {
	p := New(t)
	id := handWritten(p)
	if _, err := p.Directory.CreateMember(t.Context(), directory.Member{Org: p.Record().Org, Email: "bo@example.com"}); err != nil {
		t.Fatal(err)
	}
	for _, email := range []string{ann, "Bo <bo@example.com>", "bo"} {
		p.Fails(fault.InvalidArgument, "triage_accept", on(id, Args{"user_email": email}))
	}
	p.Call("triage_accept", on(id, Args{"user_email": " BO@example.com"}))
	p.Fails(fault.InvalidArgument, "triage_update_status", on(id, Args{"user_email": "bo@example.com", "status": "resolved", "pr_url": "javascript:alert(1)"}))
	Has(t, p.Call("triage_get", on(id, nil)), Args{"accepted_by": "bo@example.com", "status": "open"})
}

func TestConcurrentEditsEachGetAVersion(t *testing.T) {
	p := New(t)
	id := handWritten(p)
	var editors sync.WaitGroup
	for n := range 16 {
		editors.Go(func() { p.Call("triage_update", on(id, Args{"evidence_reasoning": fmt.Sprint(n)})) })
	}
	editors.Wait()
	p.Fails(fault.NotFound, "triage_restore_version", on(id, Args{"version_no": 99}))
	got := p.Call("triage_list_versions", Args{"triage_id": id})
	texts := Strings(got.Get("versions.#.evidence_reasoning"))
	if Has(t, got, Args{"count": 17, "versions.16.root_cause": "Cause"}); len(slices.Compact(slices.Sorted(slices.Values(texts)))) != 17 {
		t.Errorf("versions %q", texts)
	}
}

func failure(start time.Time) []trace.Record {
	return TraceAt(start, Span{Name: "shop", Children: []Span{{Name: "charge", Kind: trace.Tool, Error: "the vault of Zanzibar is sealed"}}})
}

// drafted returns the fix of three failing traces, and those.
func drafted(p *Project) (id string, sent [][]trace.Record) {
	for range 3 {
		sent = append(sent, failure(time.Now().Add(-time.Hour)))
	}
	p.Send(sent...)
	time.Sleep(10 * time.Second)
	return p.Call("triage_list", nil).Get("triage_cards.0.triage_id").Str, sent
}

func TestTheWatchWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		id, _ := drafted(p)
		expect := func(wait time.Duration, status, verification string) {
			t.Helper()
			time.Sleep(wait)
			Has(t, p.Call("triage_get", on(id, nil)), Args{"status": status, "verification.status": verification})
		}
		p.Call("triage_accept", on(id, nil))
		p.Call("triage_update_status", on(id, Args{"status": "resolved"}))
		resolved := time.Now()
		p.Send(failure(resolved.Add(-time.Second)))
		expect(7*24*time.Hour-time.Second, "resolved", "watching")
		expect(time.Second, "resolved", "inconclusive")
		p.Send(TraceAt(resolved.Add(time.Hour), Span{Name: "shop"}))
		expect(10*time.Second, "resolved", "verified")
		p.Send(failure(time.Now()))
		expect(10*time.Second, "open", "regressed")
	})
}

func TestQuotationsGoWithTheirTraces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(t)
		id, sent := drafted(p)
		p.Call("triage_update", on(id, Args{"recommended_action_md": "Mine"}))
		everything := func() (all string) {
			for _, tool := range []string{"triage_list", "triage_get", "triage_list_steps", "triage_list_versions", "list_incidents"} {
				all += p.Call(tool, Args{"triage_id": id}).Raw
			}
			return all
		}
		if before := everything(); !strings.Contains(before, "Zanzibar") || strings.Contains(before, "QUOTE") {
			t.Fatalf("before the deletion: %s", before)
		}
		p.Call("delete_traces", Args{"trace_id": []string{ID(sent[0]), ID(sent[1]), ID(sent[2])}})
		if after := everything(); strings.Contains(after, "Zanzibar") {
			t.Errorf("after the deletion: %s", after)
		}
		Has(t, p.Call("triage_get", on(id, nil)), Args{"linked_trace_ids": []string{}, "recommended_action_md": "Mine"})
	})
}

func TestAChangeThatExpectsAnotherRevisionIsRefused(t *testing.T) {
	p := New(t)
	id := handWritten(p)
	revision := p.Call("triage_get", on(id, nil)).Get("revision").Int()
	for _, change := range []struct {
		tool      string
		arguments Args
	}{
		{"triage_update", Args{"root_cause": "Another"}}, {"triage_restore_version", Args{"version_no": 1}}, {"triage_accept", Args{}},
		{"triage_update_status", Args{"status": "resolved"}}, {"triage_dismiss", Args{}}, {"reopen_fix", Args{}},
	} {
		change.arguments["expected_revision"] = revision + 1
		p.Fails(fault.Conflict, change.tool, on(id, change.arguments))
		change.arguments["expected_revision"] = revision
		revision++
		Has(t, p.Call(change.tool, on(id, change.arguments)), Args{"revision": revision})
	}
	Has(t, p.Call("triage_get", on(id, nil)), Args{
		"status": "open", "revision": revision, "history.#.action": []string{"edited", "restored", "open", "resolved", "archived", "reopened"}, "history.0.by": ann,
	})
}
